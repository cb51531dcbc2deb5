// RUN: tac-opt-all-backends %s -verify-diagnostics -tac-lower='lowerings=strided_slice_without_masks,strided_slice_at_own_rank remarks=true' | FileCheck %s

// CHECK-LABEL: @last_step(
// CHECK: "tfl.slice"{{.*}} -> tensor<1x1x1x8xf32>
// CHECK: tfl.reshape{{.*}} -> tensor<1x8xf32>
func.func @last_step(%x: tensor<1x5x8xf32>) -> tensor<1x8xf32> {
  %begin = arith.constant dense<[0, -1]> : tensor<2xi32>
  %end = arith.constant dense<[0, 0]> : tensor<2xi32>
  %strides = arith.constant dense<[1, 1]> : tensor<2xi32>
  %0 = "tfl.strided_slice"(%x, %begin, %end, %strides) {begin_mask = 1 : i32, end_mask = 1 : i32, ellipsis_mask = 0 : i32, new_axis_mask = 0 : i32, shrink_axis_mask = 2 : i32, offset = false} : (tensor<1x5x8xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<1x8xf32>
  return %0 : tensor<1x8xf32>
}

// CHECK-LABEL: @backwards(
// CHECK: dense<[4, 2, 0]>
// CHECK: tfl.gather{{.*}} -> tensor<1x1x2x3xf32>
func.func @backwards(%x: tensor<2x5xf32>) -> tensor<2x3xf32> {
  %begin = arith.constant dense<[0, 0]> : tensor<2xi32>
  %end = arith.constant dense<[0, 0]> : tensor<2xi32>
  %strides = arith.constant dense<[1, -2]> : tensor<2xi32>
  %0 = "tfl.strided_slice"(%x, %begin, %end, %strides) {begin_mask = 2 : i32, end_mask = 2 : i32, ellipsis_mask = 1 : i32, new_axis_mask = 0 : i32, shrink_axis_mask = 0 : i32, offset = false} : (tensor<2x5xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// A plain slice would have its size worked out at run time.
// CHECK-LABEL: @dynamic_batch(
// CHECK: tfl.strided_slice{{.*}} -> tensor<1x?x1x8xf32>
func.func @dynamic_batch(%x: tensor<?x5x8xf32>) -> tensor<?x8xf32> {
  %begin = arith.constant dense<[0, -1]> : tensor<2xi32>
  %end = arith.constant dense<[0, 0]> : tensor<2xi32>
  %strides = arith.constant dense<[1, 1]> : tensor<2xi32>
  // expected-remark@below {{strided_slice_without_masks declined: it has that form already}}
  // expected-remark@below {{strided_slice_at_own_rank}}
  %0 = "tfl.strided_slice"(%x, %begin, %end, %strides) {begin_mask = 1 : i32, end_mask = 1 : i32, ellipsis_mask = 0 : i32, new_axis_mask = 0 : i32, shrink_axis_mask = 2 : i32, offset = false} : (tensor<?x5x8xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x8xf32>
  return %0 : tensor<?x8xf32>
}

// CHECK-LABEL: @last_of_any_length(
// CHECK: tfl.strided_slice{{.*}}end_mask = 2 {{.*}}shrink_axis_mask = 0 {{.*}} -> tensor<1x?x8xf32>
func.func @last_of_any_length(%x: tensor<1x?x8xf32>) -> tensor<1x8xf32> {
  %begin = arith.constant dense<[0, -1]> : tensor<2xi32>
  %end = arith.constant dense<[0, 0]> : tensor<2xi32>
  %strides = arith.constant dense<[1, 1]> : tensor<2xi32>
  // expected-remark@below {{it cuts a dynamic dimension}}
  // expected-remark@below {{it has that form already}}
  %0 = "tfl.strided_slice"(%x, %begin, %end, %strides) {begin_mask = 1 : i32, end_mask = 1 : i32, ellipsis_mask = 0 : i32, new_axis_mask = 0 : i32, shrink_axis_mask = 2 : i32, offset = false} : (tensor<1x?x8xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<1x8xf32>
  return %0 : tensor<1x8xf32>
}

// LiteRT and NumPy disagree about this one.
func.func @ellipsis_for_no_axis(%x: tensor<5xf32>) -> tensor<f32> {
  %begin = arith.constant dense<[0, 1]> : tensor<2xi32>
  %end = arith.constant dense<[0, 2]> : tensor<2xi32>
  %strides = arith.constant dense<[1, 1]> : tensor<2xi32>
  // expected-remark@below {{strided_slice_without_masks declined: the shape is only known}}
  // expected-remark@below {{strided_slice_at_own_rank declined: the shape is only known}}
  %0 = "tfl.strided_slice"(%x, %begin, %end, %strides) {begin_mask = 0 : i32, end_mask = 0 : i32, ellipsis_mask = 1 : i32, new_axis_mask = 0 : i32, shrink_axis_mask = 2 : i32, offset = false} : (tensor<5xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// The model must still load with a length of 1.
func.func @second_of_any_length(%x: tensor<?xf32>) -> tensor<f32> {
  %one = arith.constant dense<1> : tensor<1xi32>
  // expected-remark@below {{it cuts a dynamic dimension}}
  // expected-remark@below {{it needs a dynamic size to be more than 1}}
  %0 = "tfl.strided_slice"(%x, %one, %one, %one) {begin_mask = 0 : i32, end_mask = 0 : i32, ellipsis_mask = 0 : i32, new_axis_mask = 0 : i32, shrink_axis_mask = 1 : i32, offset = false} : (tensor<?xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<f32>
  return %0 : tensor<f32>
}
