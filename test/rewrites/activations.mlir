// RUN: tac-opt-all-backends %s -verify-diagnostics -tac-lower='lowerings=unfuse_integer_activation,unfuse_transpose_conv,relu_0_to_1_as_relus remarks=true' | FileCheck %s
// RUN: tac-opt-all-backends %s -tac-lower='lowerings=crop_transpose_conv' | FileCheck %s --check-prefix=CROP

!image = tensor<1x2x2x1xf32>

// CHECK-LABEL: @transpose_conv
// CHECK: "tfl.transpose_conv"({{.*}}fused_activation_function = "NONE"
// CHECK-NEXT: "tfl.relu6"
func.func @transpose_conv(%x: !image, %w: tensor<1x1x1x1xf32>, %b: tensor<1xf32>) -> !image {
  %shape = arith.constant dense<[1, 2, 2, 1]> : tensor<4xi32>
  // expected-remark@+1 {{it has no clamp}}
  %0 = "tfl.transpose_conv"(%shape, %w, %x, %b) {fused_activation_function = "RELU6", padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32} : (tensor<4xi32>, tensor<1x1x1x1xf32>, !image, tensor<1xf32>) -> !image
  return %0 : !image
}

// CROP-LABEL: @odd_filter
// CROP-DAG: dense<[0, 1, 1, 0]>
// CROP: "tfl.transpose_conv"({{.*}}"VALID"{{.*}} -> tensor<1x7x7x1xf32>
// CROP-NEXT: "tfl.slice"
func.func @odd_filter(%x: !image, %w: tensor<1x5x5x1xf32>, %b: tensor<1xf32>) -> tensor<1x4x4x1xf32> {
  %shape = arith.constant dense<[1, 4, 4, 1]> : tensor<4xi32>
  // expected-remark@+1 {{it has no clamp}}
  %0 = "tfl.transpose_conv"(%shape, %w, %x, %b) {fused_activation_function = "NONE", padding = "SAME", stride_h = 2 : i32, stride_w = 2 : i32} : (tensor<4xi32>, tensor<1x5x5x1xf32>, !image, tensor<1xf32>) -> tensor<1x4x4x1xf32>
  return %0 : tensor<1x4x4x1xf32>
}

// CHECK-LABEL: @integers
// CHECK: tfl.add %arg0, %arg0 {fused_activation_function = "NONE"}
// CHECK-NEXT: "tfl.maximum"
// CHECK-NEXT: "tfl.minimum"
func.func @integers(%x: tensor<3xi32>) -> tensor<3xi32> {
  // expected-remark@+1 {{it has no clamp}}
  %0 = tfl.add %x, %x {fused_activation_function = "RELU_N1_TO_1"} : tensor<3xi32>
  return %0 : tensor<3xi32>
}

func.func @floats(%x: !image) -> !image {
  // expected-remark@+1 {{the arithmetic is not on int32}}
  %0 = tfl.add %x, %x {fused_activation_function = "RELU"} : !image
  return %0 : !image
}

// CHECK-LABEL: @relu_0_to_1
// CHECK-NEXT: "tfl.relu_n1_to_1"
// CHECK-NEXT: "tfl.relu"
func.func @relu_0_to_1(%x: !image) -> !image {
  %0 = "tfl.relu_0_to_1"(%x) : (!image) -> !image
  return %0 : !image
}
