// RUN: tac-opt-all-backends %s -tac-unroll-recurrent | FileCheck %s

// The last op only stores the new state in the variable tensor.
// CHECK-LABEL: @two_steps
// CHECK: %[[STATE:.+]] = "tfl.pseudo_const"{{.*}}tfl.is_variable
// CHECK-COUNT-2: "tfl.tanh"
// CHECK: "tfl.unidirectional_sequence_rnn"({{.*}}, %[[STATE]]) {{.*}}"NONE"{{.*}} -> tensor<1x1x3xf32>
// CHECK-NEXT: return
func.func @two_steps(%x: tensor<1x2x3xf32>) -> tensor<1x2x3xf32> {
  %w = "tfl.pseudo_const"() {value = dense<0.5> : tensor<3x3xf32>} : () -> tensor<3x3xf32>
  %b = "tfl.pseudo_const"() {value = dense<0.25> : tensor<3xf32>} : () -> tensor<3xf32>
  %h = "tfl.pseudo_const"() {value = dense<0.0> : tensor<1x3xf32>, tfl.is_variable} : () -> tensor<1x3xf32>
  %0 = "tfl.unidirectional_sequence_rnn"(%x, %w, %w, %b, %h) {fused_activation_function = "TANH", time_major = false} : (tensor<1x2x3xf32>, tensor<3x3xf32>, tensor<3x3xf32>, tensor<3xf32>, tensor<1x3xf32>) -> tensor<1x2x3xf32>
  return %0 : tensor<1x2x3xf32>
}
