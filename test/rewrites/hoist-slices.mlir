// RUN: tac-opt-all-backends %s -split-input-file -tac-hoist-slices | FileCheck %s

// Only the first token is used, so the layer and its residual sum compute one row.
// CHECK-LABEL: @class_token
// CHECK:       %[[ROW:.*]] = "tfl.slice"(%arg0, {{.*}} -> tensor<1x1x4xf32>
// CHECK:       "tfl.fully_connected"(%[[ROW]], {{.*}} -> tensor<1x4xf32>
// CHECK-NOT:   x6x4xf32>{{$}}
// CHECK:       tfl.add{{.*}} -> tensor<1x1x4xf32>
// CHECK:       return {{.*}} : tensor<1x4xf32>
func.func @class_token(%x: tensor<1x6x4xf32>, %w: tensor<4x4xf32>) -> tensor<1x4xf32> {
  %none = "tfl.no_value"() {value} : () -> none
  %0 = "tfl.fully_connected"(%x, %w, %none) {fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"} : (tensor<1x6x4xf32>, tensor<4x4xf32>, none) -> tensor<6x4xf32>
  %1 = tfl.add(%0, %x) {fused_activation_function = "NONE"} : (tensor<6x4xf32>, tensor<1x6x4xf32>) -> tensor<1x6x4xf32>
  %zeros = arith.constant dense<0> : tensor<3xi32>
  %ones = arith.constant dense<1> : tensor<3xi32>
  %2 = "tfl.strided_slice"(%1, %zeros, %ones, %ones) {begin_mask = 5 : i32, end_mask = 5 : i32, ellipsis_mask = 0 : i32, new_axis_mask = 0 : i32, shrink_axis_mask = 2 : i32, offset = false} : (tensor<1x6x4xf32>, tensor<3xi32>, tensor<3xi32>, tensor<3xi32>) -> tensor<1x4xf32>
  return %2 : tensor<1x4xf32>
}

// -----

// The last query still attends to every key, and its mask is cut where it is stored.
// CHECK-LABEL: @last_query
// CHECK:       "tfl.batch_matmul"({{.*}}, %arg1){{.*}} -> tensor<1x2xf32>
// CHECK:       dense<{{\[\[}}2.000000e+00, 3.000000e+00]]>
// CHECK:       "tfl.softmax"{{.*}} -> tensor<1x2xf32>
// CHECK:       "tfl.slice"{{.*}} -> tensor<1x1xf32>
func.func @last_query(%q: tensor<2x4xf32>, %k: tensor<2x4xf32>) -> tensor<1x1xf32> {
  %mask = arith.constant dense<[[0., 1.], [2., 3.]]> : tensor<2x2xf32>
  %0 = "tfl.batch_matmul"(%q, %k) {adj_y = true} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x2xf32>
  %1 = tfl.add %0, %mask {fused_activation_function = "NONE"} : tensor<2x2xf32>
  %2 = "tfl.softmax"(%1) {beta = 1.0 : f32} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %ones = arith.constant dense<1> : tensor<2xi32>
  %3 = "tfl.slice"(%2, %ones, %ones) : (tensor<2x2xf32>, tensor<2xi32>, tensor<2xi32>) -> tensor<1x1xf32>
  return %3 : tensor<1x1xf32>
}

// -----

// A tensor that is also used whole is still computed whole.
// CHECK-LABEL: @used_whole
// CHECK:       %[[WHOLE:.*]] = "tfl.tanh"(%arg0)
// CHECK:       "tfl.slice"(%[[WHOLE]],
func.func @used_whole(%x: tensor<4xf32>) -> (tensor<1xf32>, tensor<4xf32>) {
  %0 = "tfl.tanh"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %one = arith.constant dense<1> : tensor<1xi32>
  %1 = "tfl.slice"(%0, %one, %one) : (tensor<4xf32>, tensor<1xi32>, tensor<1xi32>) -> tensor<1xf32>
  return %1, %0 : tensor<1xf32>, tensor<4xf32>
}
