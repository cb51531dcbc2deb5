// RUN: tac-opt-all-backends %s -tac-legalize-tf | FileCheck %s

// CHECK: %0 = "tfl.pseudo_const"
// CHECK-NEXT: %1 = tfl.sub %arg0, %0 {fused_activation_function = "NONE"}
// CHECK-NEXT: tfl.mul %1, %1 {fused_activation_function = "NONE"}
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %1 = "tf.Sub"(%x, %0) {tac.device = "GPU"} : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %2 = "tf.Mul"(%1, %1) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %2 : tensor<f32>
}
