// RUN: tac-opt-all-backends %s -verify-diagnostics -tac-lower='lowerings=conv_3d_as_conv_2d remarks=true' | FileCheck %s

!in = tensor<1x4x6x6x2xf32>
!out = tensor<1x2x4x4x5xf32>

// Two positions along the depth become the batch, and three layers of two channels become six.
// CHECK-LABEL: @volume
// CHECK-COUNT-3: "tfl.slice"
// CHECK: "tfl.conv_2d"({{.*}} : (tensor<2x6x6x6xf32>, tensor<5x3x3x6xf32>, tensor<5xf32>) -> tensor<2x4x4x5xf32>
// CHECK-NOT: conv_3d
func.func @volume(%x: !in, %w: tensor<3x3x3x2x5xf32>, %b: tensor<5xf32>) -> !out {
  %0 = "tfl.conv_3d"(%x, %w, %b) {dilation_d_factor = 1 : i32, dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, fused_activation_function = "NONE", padding = "VALID", stride_d = 1 : i32, stride_h = 1 : i32, stride_w = 1 : i32} : (!in, tensor<3x3x3x2x5xf32>, tensor<5xf32>) -> !out
  return %0 : !out
}

// CHECK-LABEL: @dynamic
// CHECK-NEXT: "tfl.conv_3d"
func.func @dynamic(%x: tensor<?x4x6x6x2xf32>, %w: tensor<3x3x3x2x5xf32>, %b: tensor<5xf32>) -> tensor<?x2x4x4x5xf32> {
  // expected-remark@+1 {{a dimension is dynamic}}
  %0 = "tfl.conv_3d"(%x, %w, %b) {dilation_d_factor = 1 : i32, dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, fused_activation_function = "NONE", padding = "VALID", stride_d = 1 : i32, stride_h = 1 : i32, stride_w = 1 : i32} : (tensor<?x4x6x6x2xf32>, tensor<3x3x3x2x5xf32>, tensor<5xf32>) -> tensor<?x2x4x4x5xf32>
  return %0 : tensor<?x2x4x4x5xf32>
}
