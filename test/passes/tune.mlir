// RUN: tac-opt-all-backends %s -split-input-file -verify-diagnostics -target=xnnpack -tac-tune=remarks=true | FileCheck %s

// Eight neighbouring pixels of two outputs each fill the kernel's sixteen lanes.
// CHECK-LABEL: @few_outputs
// CHECK: "tfl.conv_2d"({{.*}}stride_w = 8{{.*}}tensor<16x3x10x8xf32>{{.*}} -> tensor<1x64x8x16xf32>
// CHECK: "tfl.reshape"{{.*}} -> tensor<1x64x64x2xf32>
// expected-remark-re @below {{few_outputs: kept, an estimated {{[0-9.]+}} times as fast}}
module {
  func.func @few_outputs(%x: tensor<1x64x64x8xf32>) -> tensor<1x64x64x2xf32> {
    %w = arith.constant dense<0.5> : tensor<2x3x3x8xf32>
    %b = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
    %0 = "tfl.conv_2d"(%x, %w, %b) {dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, fused_activation_function = "RELU", padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32} : (tensor<1x64x64x8xf32>, tensor<2x3x3x8xf32>, tensor<2xf32>) -> tensor<1x64x64x2xf32>
    return %0 : tensor<1x64x64x2xf32>
  }
}

// -----

// A pinned op stays as it is.
// CHECK-LABEL: @pinned
// CHECK: "tfl.broadcast_to"
func.func @pinned(%x: tensor<3x1x4096xf32>) -> tensor<3x3x4096xf32> {
  %shape = arith.constant dense<[3, 3, 4096]> : tensor<3xi32>
  %0 = "tfl.broadcast_to"(%x, %shape) {tac.pin = "CPU"} : (tensor<3x1x4096xf32>, tensor<3xi32>) -> tensor<3x3x4096xf32>
  return %0 : tensor<3x3x4096xf32>
}

// -----

// CHECK-LABEL: @grouped_heads
// CHECK: "tfl.concatenation"(%[[X:.+]], %[[X]], %[[X]]) <{axis = 1
// CHECK-NOT: tfl.broadcast_to
// expected-remark @below {{repeats: kept}}
module {
  func.func @grouped_heads(%x: tensor<3x1x4096xf32>) -> tensor<3x3x4096xf32> {
    %shape = arith.constant dense<[3, 3, 4096]> : tensor<3xi32>
    %0 = "tfl.broadcast_to"(%x, %shape) : (tensor<3x1x4096xf32>, tensor<3xi32>) -> tensor<3x3x4096xf32>
    return %0 : tensor<3x3x4096xf32>
  }
}

// -----

// A kernel has at most 25 taps.
// CHECK-LABEL: @long_filter
// CHECK: "tfl.depthwise_conv_2d"({{.*}}tensor<1x15x1x64xf32>
// CHECK: "tfl.depthwise_conv_2d"({{.*}}tensor<1x16x1x64xf32>
// CHECK: tfl.add {{.*}}"RELU"
// expected-remark @below {{long_filters: kept}}
module {
  func.func @long_filter(%x: tensor<1x300x1x64xf32>) -> tensor<1x300x1x64xf32> {
    %w = arith.constant dense<0.5> : tensor<1x31x1x64xf32>
    %b = arith.constant dense<1.0> : tensor<64xf32>
    %0 = "tfl.depthwise_conv_2d"(%x, %w, %b) {depth_multiplier = 1 : i32, dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, fused_activation_function = "RELU", padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32} : (tensor<1x300x1x64xf32>, tensor<1x31x1x64xf32>, tensor<64xf32>) -> tensor<1x300x1x64xf32>
    return %0 : tensor<1x300x1x64xf32>
  }
}

// -----

// The zero's scale is so fine that XNNPACK would leave the SUB to a slow kernel.
// CHECK-LABEL: @minus_zero
// CHECK-NOT: tfl.sub
// CHECK: "tfl.dequantize"
!q = tensor<1x4096x!quant.uniform<i8:f32, 1.0:-128>>
!z = tensor<1x!quant.uniform<i8:f32, 1.0e-6>>
// expected-remark @below {{idle_arithmetic: kept}}
module {
  func.func @minus_zero(%x: !q) -> tensor<1x4096xf32> {
    %zero = "tfl.pseudo_qconst"() {qtype = !z, value = dense<0> : tensor<1xi8>} : () -> !z
    %0 = "tfl.sub"(%x, %zero) {fused_activation_function = "NONE"} : (!q, !z) -> !q
    %1 = "tfl.dequantize"(%0) : (!q) -> tensor<1x4096xf32>
    return %1 : tensor<1x4096xf32>
  }
}

// -----

// A rewrite that changes the numbers is only named.
// CHECK-LABEL: @int16
// CHECK-NOT: tfl.dequantize
!q = tensor<1x4096x!quant.uniform<i16:f32, 0.001>>
// expected-remark @below {{float_for_int16: not tried, since it changes the numbers; --allow retype permits that}}
module {
  func.func @int16(%x: !q) -> !q {
    %0 = tfl.add %x, %x {fused_activation_function = "NONE"} : !q
    return %0 : !q
  }
}
