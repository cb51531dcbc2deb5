// RUN: tac-opt-all-backends %s -verify-diagnostics -tac-lower='lowerings=convolve_each_group,pad_top_k,repeat_integer_constant,infinite_pad_as_concatenation,unpack_as_slices,small_table_as_float remarks=true' | FileCheck %s

// CHECK-LABEL: @groups
// CHECK: "tfl.split"
// CHECK-COUNT-2: "tfl.conv_2d"({{.*}} -> tensor<1x2x2x3xf32>
// CHECK-NEXT: "tfl.concatenation"
func.func @groups(%x: tensor<1x2x2x4xf32>) -> tensor<1x2x2x6xf32> {
  %w = arith.constant dense<1.0> : tensor<6x1x1x2xf32>
  %b = arith.constant dense<1.0> : tensor<6xf32>
  // expected-remark@+2 {{it has no groups}}
  // expected-remark@+1 {{it has no groups}}
  %0 = "tfl.conv_2d"(%x, %w, %b) {dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, fused_activation_function = "NONE", padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32} : (tensor<1x2x2x4xf32>, tensor<6x1x1x2xf32>, tensor<6xf32>) -> tensor<1x2x2x6xf32>
  return %0 : tensor<1x2x2x6xf32>
}

// CHECK-LABEL: @top_k
// CHECK: dense<0x7FC00000> : tensor<2x1x1x3xf32>
// CHECK: "tfl.topk_v2"({{.*}} : (tensor<2x8xf32>, tensor<i32>)
func.func @top_k(%x: tensor<2x5xf32>) -> tensor<2x2xi32> {
  %k = arith.constant dense<2> : tensor<i32>
  // expected-remark@+1 {{it has that form}}
  %0:2 = "tfl.topk_v2"(%x, %k) : (tensor<2x5xf32>, tensor<i32>) -> (tensor<2x2xf32>, tensor<2x2xi32>)
  return %0#1 : tensor<2x2xi32>
}

// CHECK-LABEL: @single_integer
// CHECK: dense<16777217> : tensor<2x1xi32>
func.func @single_integer(%x: tensor<2x5xi32>) -> tensor<2x5xi32> {
  %c = arith.constant dense<16777217> : tensor<i32>
  // expected-remark@+1 {{it has no single int32 constant}}
  %0 = "tfl.minimum"(%x, %c) : (tensor<2x5xi32>, tensor<i32>) -> tensor<2x5xi32>
  return %0 : tensor<2x5xi32>
}

// CHECK-LABEL: @pads
// CHECK: "tfl.concatenation"
// CHECK: "tfl.padv2"
func.func @pads(%x: tensor<2xf32>) -> tensor<4xf32> {
  %amounts = arith.constant dense<[[0, 1]]> : tensor<1x2xi32>
  %infinite = arith.constant dense<0xFF800000> : tensor<f32>
  %finite = arith.constant dense<1.0> : tensor<f32>
  %0 = "tfl.padv2"(%x, %amounts, %infinite) : (tensor<2xf32>, tensor<1x2xi32>, tensor<f32>) -> tensor<3xf32>
  // expected-remark@+1 {{the value is not one infinity}}
  %1 = "tfl.padv2"(%0, %amounts, %finite) : (tensor<3xf32>, tensor<1x2xi32>, tensor<f32>) -> tensor<4xf32>
  return %1 : tensor<4xf32>
}

// CHECK-LABEL: @unused_part
// CHECK: "tfl.slice"
// CHECK-NOT: "tfl.slice"
// CHECK: "tfl.unpack"
func.func @unused_part(%x: tensor<2x2xf32>) -> (tensor<f32>, tensor<f32>) {
  %0:2 = "tfl.unpack"(%x) {axis = 0 : i32, num = 2 : i32} : (tensor<2x2xf32>) -> (tensor<2xf32>, tensor<2xf32>)
  // expected-remark@+1 {{every result is used}}
  %1:2 = "tfl.unpack"(%0#1) {axis = 0 : i32, num = 2 : i32} : (tensor<2xf32>) -> (tensor<f32>, tensor<f32>)
  return %1#0, %1#1 : tensor<f32>, tensor<f32>
}

!byte = !quant.uniform<i8:f32, 0.5>

// CHECK-LABEL: @table
// CHECK-NEXT: dense<5.000000e-01> : tensor<4x3xf32>
// CHECK-NEXT: return
func.func @table() -> tensor<4x3xf32> {
  %0 = "tfl.pseudo_qconst"() {qtype = tensor<4x3x!byte>, value = dense<1> : tensor<4x3xi8>} : () -> tensor<4x3x!byte>
  %1 = "tfl.dequantize"(%0) : (tensor<4x3x!byte>) -> tensor<4x3xf32>
  return %1 : tensor<4x3xf32>
}
