// RUN: tac-opt-all-backends %s -verify-diagnostics -tac-lower='lowerings=pad_then_slice,widen_float16_operands,repeat_channels_first,gather_channels_first remarks=true' | FileCheck %s

// CHECK-LABEL: @zeros_joined
// CHECK: "tfl.pad"({{.*}} -> tensor<1x6xf32>
// CHECK-NEXT: "tfl.strided_slice"({{.*}} -> tensor<1x5xf32>
func.func @zeros_joined(%x: tensor<1x3xf32>) -> tensor<1x5xf32> {
  %zeros = arith.constant dense<0.0> : tensor<1x2xf32>
  // expected-remark@+1 {{it is sliced already}}
  %0 = "tfl.concatenation"(%zeros, %x) {axis = 1 : i32, fused_activation_function = "NONE"} : (tensor<1x2xf32>, tensor<1x3xf32>) -> tensor<1x5xf32>
  return %0 : tensor<1x5xf32>
}

// CHECK-LABEL: @ones_joined
// CHECK: "tfl.concatenation"
func.func @ones_joined(%x: tensor<1x3xf32>) -> tensor<1x5xf32> {
  %ones = arith.constant dense<1.0> : tensor<1x2xf32>
  // expected-remark@+1 {{it adds no constant border}}
  %0 = "tfl.concatenation"(%ones, %x) {axis = 1 : i32, fused_activation_function = "NONE"} : (tensor<1x2xf32>, tensor<1x3xf32>) -> tensor<1x5xf32>
  return %0 : tensor<1x5xf32>
}

// CHECK-LABEL: @mask
// CHECK-NEXT: dense<-1.000000e+04> : tensor<f32>
// CHECK-NEXT: "tfl.select_v2"
func.func @mask(%keep: tensor<4xi1>, %x: tensor<4xf32>) -> tensor<4xf32> {
  %half = arith.constant dense<-1.0e4> : tensor<f16>
  %0 = "tfl.dequantize"(%half) : (tensor<f16>) -> tensor<f32>
  // expected-remark@+1 {{no operand is a float16 constant}}
  %1 = "tfl.select_v2"(%keep, %x, %0) : (tensor<4xi1>, tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  return %1 : tensor<4xf32>
}

// CHECK-LABEL: @multiplier
// CHECK: dense<[0, 0, 1, 1]>
// CHECK: "tfl.gather"
// CHECK-NEXT: "tfl.depthwise_conv_2d"{{.*}}depth_multiplier = 1 : i32
func.func @multiplier(%x: tensor<1x3x3x2xf32>, %w: tensor<1x1x1x4xf32>, %b: tensor<4xf32>) -> tensor<1x3x3x4xf32> {
  // expected-remark@+1 {{it multiplies no channels}}
  %0 = "tfl.depthwise_conv_2d"(%x, %w, %b) {depth_multiplier = 2 : i32, dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, fused_activation_function = "NONE", padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32} : (tensor<1x3x3x2xf32>, tensor<1x1x1x4xf32>, tensor<4xf32>) -> tensor<1x3x3x4xf32>
  return %0 : tensor<1x3x3x4xf32>
}

// The two lanes that round six channels up to eight hold log(0).
// CHECK-LABEL: @log_likelihood
// CHECK: "tfl.log"
// CHECK-NEXT: "tfl.gather"
// CHECK-NEXT: "tfl.sum"
func.func @log_likelihood(%x: tensor<1x6xf32>) -> tensor<1xf32> {
  %axis = arith.constant dense<1> : tensor<1xi32>
  %0 = "tfl.log"(%x) : (tensor<1x6xf32>) -> tensor<1x6xf32>
  // expected-remark@+1 {{spare lanes are finite}}
  %1 = "tfl.sum"(%0, %axis) {keep_dims = false} : (tensor<1x6xf32>, tensor<1xi32>) -> tensor<1xf32>
  return %1 : tensor<1xf32>
}

// CHECK-LABEL: @log_of_scalar
// CHECK-NOT: "tfl.gather"
func.func @log_of_scalar(%x: tensor<f32>) -> tensor<f32> {
  %axes = arith.constant dense<> : tensor<0xi32>
  %0 = "tfl.log"(%x) : (tensor<f32>) -> tensor<f32>
  // expected-remark@+1 {{a scalar has no channels}}
  %1 = "tfl.sum"(%0, %axes) {keep_dims = false} : (tensor<f32>, tensor<0xi32>) -> tensor<f32>
  return %1 : tensor<f32>
}
