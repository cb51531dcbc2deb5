// RUN: tac-opt-all-backends %s -tac-change-types | FileCheck %s --check-prefixes=CHECK,ALL
// RUN: tac-opt-all-backends %s -tac-change-types='kinds=hybrid_in_float ops=depthwise_conv_2d' | FileCheck %s --check-prefixes=CHECK,SOME
// RUN: not tac-opt-all-backends %s -tac-change-types=kinds=int16 2>&1 | FileCheck %s --check-prefix=KIND
// RUN: not tac-opt-all-backends %s -tac-change-types=ops=conv2d 2>&1 | FileCheck %s --check-prefix=OP

// KIND: unknown kind 'int16'
// OP: unknown op 'tfl.conv2d'

!w = tensor<1x1x1x2x!quant.uniform<i8:f32, 0.5>>
!u = tensor<4x!quant.uniform<u8:f32, 0.5:100>>
!s = tensor<4x!quant.uniform<i16:f32, 0.5>>

// CHECK-LABEL: @hybrid
// CHECK: "tfl.depthwise_conv_2d"{{.*}} : (tensor<1x4x4x2xf32>, tensor<1x1x1x2xf32>, none)
// ALL: "tfl.conv_2d"{{.*}} : (tensor<1x4x4x2xf32>, tensor<1x1x1x2xf32>, none)
// SOME: "tfl.conv_2d"{{.*}} : (tensor<1x4x4x2xf32>, tensor<1x1x1x2x!quant
func.func @hybrid(%x: tensor<1x4x4x2xf32>) -> tensor<1x4x4x1xf32> {
  %none = "tfl.no_value"() {value} : () -> none
  %w = "tfl.pseudo_qconst"() {qtype = !w, value = dense<3> : tensor<1x1x1x2xi8>} : () -> !w
  %0 = "tfl.depthwise_conv_2d"(%x, %w, %none) {depth_multiplier = 1 : i32, dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, fused_activation_function = "NONE", padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32} : (tensor<1x4x4x2xf32>, !w, none) -> tensor<1x4x4x2xf32>
  %1 = "tfl.conv_2d"(%0, %w, %none) {dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, fused_activation_function = "NONE", padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32} : (tensor<1x4x4x2xf32>, !w, none) -> tensor<1x4x4x1xf32>
  return %1 : tensor<1x4x4x1xf32>
}

// The pinned op keeps its type.
// CHECK-LABEL: @uint8
// ALL: "tfl.relu"{{.*}} -> tensor<4x!quant.uniform<i8:f32, 5.000000e-01:-28>>
// SOME-NOT: tfl.quantize
// CHECK: "tfl.relu6"{{.*}} -> tensor<4x!quant.uniform<u8
func.func @uint8(%x: !u) -> !u {
  %0 = "tfl.relu"(%x) : (!u) -> !u
  %1 = "tfl.relu6"(%0) {tac.pin = "CPU"} : (!u) -> !u
  return %1 : !u
}

// CHECK-LABEL: @int16
// ALL: "tfl.relu"{{.*}} -> tensor<4xf32>
// SOME: "tfl.relu"(%arg0)
func.func @int16(%x: !s) -> !s {
  %0 = "tfl.relu"(%x) : (!s) -> !s
  return %0 : !s
}
