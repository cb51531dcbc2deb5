// RUN: tac-opt-all-backends %s -split-input-file -verify-diagnostics -tac-lower='lowerings=saturate_logits remarks=true' | FileCheck %s

// The plain ADD stops at the lowest float, so a wholly masked row is even. XNNPACK's gives -inf.
// CHECK-LABEL: @added
// CHECK: dense<-3.40282347E+38>
// CHECK: %[[RAISED:.*]] = "tfl.maximum"
// CHECK: "tfl.softmax"(%[[RAISED]])
func.func @added(%x: tensor<2x4xf32>, %mask: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %logits = tfl.add %x, %mask {fused_activation_function = "NONE"} : tensor<2x4xf32>
  // expected-remark @below {{saturate_logits declined: its input is not the result of arithmetic}}
  %0 = "tfl.softmax"(%logits) {beta = 1.0 : f32} : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}

// -----

// Here a row of -inf gives NaN on every kernel.
// CHECK-LABEL: @given
// CHECK-NOT: tfl.maximum
func.func @given(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  // expected-remark @below {{saturate_logits declined: its input is not the result of arithmetic}}
  %0 = "tfl.softmax"(%x) {beta = 1.0 : f32} : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}
