// RUN: tac-opt-all-backends %s -split-input-file -verify-diagnostics -tac-lower='lowerings=stride_into_channels,pad_whole_rows,upsample_by_depth_to_space,concatenation_in_steps remarks=true' | FileCheck %s

// Four samples become the channels of one, so the kernel has a quarter of the taps.
// CHECK-LABEL: @strided_signal
// CHECK: "tfl.reshape"({{.*}} -> tensor<1x1x16x4xf32>
// CHECK: "tfl.conv_2d"({{.*}}stride_w = 1{{.*}}tensor<16x1x2x4xf32>
func.func @strided_signal(%x: tensor<1x1x64x1xf32>) -> tensor<1x1x15x16xf32> {
  %w = arith.constant dense<0.5> : tensor<16x1x7x1xf32>
  %b = arith.constant dense<1.0> : tensor<16xf32>
  // expected-remark @below {{stride_into_channels declined: it has no stride, or enough channels}}
  %0 = "tfl.conv_2d"(%x, %w, %b) {dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, fused_activation_function = "NONE", padding = "VALID", stride_h = 1 : i32, stride_w = 4 : i32} : (tensor<1x1x64x1xf32>, tensor<16x1x7x1xf32>, tensor<16xf32>) -> tensor<1x1x15x16xf32>
  return %0 : tensor<1x1x15x16xf32>
}

// -----

// CHECK-LABEL: @three_channels
// CHECK: "tfl.pad"({{.*}} (tensor<1x8x24xf32>, tensor<3x2xi32>) -> tensor<1x10x30xf32>
func.func @three_channels(%x: tensor<1x8x8x3xf32>) -> tensor<1x10x10x3xf32> {
  %edges = arith.constant dense<[[0, 0], [1, 1], [1, 1], [0, 0]]> : tensor<4x2xi32>
  // expected-remark @below {{pad_whole_rows declined: its last axis is padded, or none is}}
  %0 = "tfl.pad"(%x, %edges) : (tensor<1x8x8x3xf32>, tensor<4x2xi32>) -> tensor<1x10x10x3xf32>
  return %0 : tensor<1x10x10x3xf32>
}

// -----

// CHECK-LABEL: @six_parts
// CHECK: %[[FIVE:.+]] = "tfl.concatenation"({{.*}} -> tensor<10xf32>
// CHECK: "tfl.concatenation"(%[[FIVE]], %arg1)
!t = tensor<2xf32>
func.func @six_parts(%x: !t, %y: !t) -> tensor<12xf32> {
  // expected-remark @below {{concatenation_in_steps declined: it has that form already}}
  %0 = "tfl.concatenation"(%x, %y, %x, %y, %x, %y) {axis = 0 : i32, fused_activation_function = "NONE"} : (!t, !t, !t, !t, !t, !t) -> tensor<12xf32>
  return %0 : tensor<12xf32>
}

// -----

// CHECK-LABEL: @one_mask
// CHECK: "tfl.conv_2d"({{.*}} -> tensor<1x8x8x4xf32>
// CHECK: "tfl.depth_to_space"
func.func @one_mask(%x: tensor<1x8x8x16xf32>) -> tensor<1x16x16x1xf32> {
  %shape = arith.constant dense<[1, 16, 16, 1]> : tensor<4xi32>
  %w = arith.constant dense<0.5> : tensor<1x2x2x16xf32>
  %b = arith.constant dense<1.0> : tensor<1xf32>
  // expected-remark @below {{stride_into_channels declined: it has no stride, or enough channels}}
  %0 = "tfl.transpose_conv"(%shape, %w, %x, %b) {fused_activation_function = "NONE", padding = "SAME", stride_h = 2 : i32, stride_w = 2 : i32} : (tensor<4xi32>, tensor<1x2x2x16xf32>, tensor<1x8x8x16xf32>, tensor<1xf32>) -> tensor<1x16x16x1xf32>
  return %0 : tensor<1x16x16x1xf32>
}
