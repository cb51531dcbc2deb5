// RUN: tac-opt-all-backends %s -tac-pin-shapes='shapes=x=3x2' | FileCheck %s
// RUN: tac-opt-all-backends %s -tac-pin-shapes='shapes=x=3x2 rest=false' | FileCheck %s --check-prefix=ONLY
// RUN: not tac-opt-all-backends %s -tac-pin-shapes='shapes=x=3,2' 2>&1 | FileCheck %s --check-prefix=COMMA

// COMMA: -tac-pin-shapes: expected NAME=1x224x224x3, not '2'
// ONLY: @main(%arg0: tensor<3x2xf32>, %arg1: tensor<?x2xf32>)

// Each call gets a callee of its own shape.
// CHECK: @main(%arg0: tensor<3x2xf32>, %arg1: tensor<1x2xf32>) -> (tensor<3x2x!quant{{.*}}>, tensor<1x2xf32>)
// CHECK: call @layer(%arg0)
// CHECK: call @layer_0(%arg1)
// CHECK: qtype = tensor<3x2x!quant
// CHECK: @layer(%arg0: tensor<3x2xf32>) -> tensor<3x2xf32>
// CHECK: @layer_0(%arg0: tensor<1x2xf32>) -> tensor<1x2xf32>
!q = tensor<?x2x!quant.uniform<i8:f32, 0.5>>
func.func @main(%x: tensor<?x2xf32>, %y: tensor<?x2xf32>) -> (!q, tensor<?x2xf32>) attributes {tf.entry_function = {inputs = "x,y"}} {
  %0 = call @layer(%x) : (tensor<?x2xf32>) -> tensor<?x2xf32>
  %1 = call @layer(%y) : (tensor<?x2xf32>) -> tensor<?x2xf32>
  %2 = "tfl.quantize"(%0) {qtype = !q} : (tensor<?x2xf32>) -> !q
  return %2, %1 : !q, tensor<?x2xf32>
}
func.func private @layer(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %0 = "tfl.tanh"(%x) : (tensor<?x2xf32>) -> tensor<?x2xf32>
  return %0 : tensor<?x2xf32>
}
