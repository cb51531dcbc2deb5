// RUN: tac-opt-all-backends %s -tac-lower='lowerings=fully_connected_then_bias,fully_connected_swapped,fully_connected_on_rows,matmul_swapped,matmul_with_equal_batches' | FileCheck %s

// CHECK-LABEL: @implied_flattening
// CHECK: "tfl.fully_connected"({{.*}} : (tensor<1x4xf32>, tensor<5x4xf32>, tensor<5xf32>) -> tensor<1x5xf32>
// CHECK-NEXT: return
func.func @implied_flattening(%x: tensor<1x2x2xf32>) -> tensor<1x5xf32> {
  %w = arith.constant dense<1.0> : tensor<5x4xf32>
  %b = arith.constant dense<1.0> : tensor<5xf32>
  %0 = "tfl.fully_connected"(%x, %w, %b) {fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"} : (tensor<1x2x2xf32>, tensor<5x4xf32>, tensor<5xf32>) -> tensor<1x5xf32>
  return %0 : tensor<1x5xf32>
}

// CHECK-LABEL: @constant_input
// CHECK: "tfl.fully_connected"(%arg0, {{.*}}"NONE"{{.*}}, none) -> tensor<5x3xf32>
// CHECK-NEXT: "tfl.transpose"
// CHECK: tfl.add({{.*}}"RELU"{{.*}} : (tensor<3x5xf32>, tensor<1x5xf32>)
func.func @constant_input(%w: tensor<5x4xf32>, %b: tensor<5xf32>) -> tensor<3x5xf32> {
  %x = arith.constant dense<1.0> : tensor<3x4xf32>
  %0 = "tfl.fully_connected"(%x, %w, %b) {fused_activation_function = "RELU", keep_num_dims = false, weights_format = "DEFAULT"} : (tensor<3x4xf32>, tensor<5x4xf32>, tensor<5xf32>) -> tensor<3x5xf32>
  return %0 : tensor<3x5xf32>
}

// CHECK-LABEL: @constant_on_the_left
// CHECK: "tfl.transpose"(%arg0,
// CHECK: "tfl.batch_matmul"({{.*}}adj_y = false{{.*}} -> tensor<5x3xf32>
// CHECK-NEXT: "tfl.transpose"
func.func @constant_on_the_left(%y: tensor<4x5xf32>) -> tensor<3x5xf32> {
  %x = arith.constant dense<1.0> : tensor<3x4xf32>
  %0 = "tfl.batch_matmul"(%x, %y) : (tensor<3x4xf32>, tensor<4x5xf32>) -> tensor<3x5xf32>
  return %0 : tensor<3x5xf32>
}

// Grouped-query attention: the queries of a group are stacked, and the keys are not repeated.
// CHECK-LABEL: @shared_right_matrices
// CHECK-NOT: tfl.tile
// CHECK: "tfl.batch_matmul"({{.*}} : (tensor<1x2x18x4xf32>, tensor<1x2x4x5xf32>)
func.func @shared_right_matrices(%x: tensor<2x6x3x4xf32>, %y: tensor<2x1x4x5xf32>) -> tensor<2x6x3x5xf32> {
  %0 = "tfl.batch_matmul"(%x, %y) : (tensor<2x6x3x4xf32>, tensor<2x1x4x5xf32>) -> tensor<2x6x3x5xf32>
  return %0 : tensor<2x6x3x5xf32>
}

// CHECK-LABEL: @shared_left_matrix
// CHECK: "tfl.tile"
// CHECK: "tfl.batch_matmul"({{.*}} : (tensor<1x2x3x4xf32>, tensor<1x2x4x5xf32>)
func.func @shared_left_matrix(%x: tensor<3x4xf32>, %y: tensor<2x4x5xf32>) -> tensor<2x3x5xf32> {
  %0 = "tfl.batch_matmul"(%x, %y) : (tensor<3x4xf32>, tensor<2x4x5xf32>) -> tensor<2x3x5xf32>
  return %0 : tensor<2x3x5xf32>
}

// CHECK-LABEL: @constant_too_large_to_repeat
// CHECK: "tfl.batch_matmul"(%arg0, %cst)
func.func @constant_too_large_to_repeat(%x: tensor<8x2x1x512xf32>) -> tensor<8x2x1x512xf32> {
  %y = arith.constant dense<1.0> : tensor<2x512x512xf32>
  %0 = "tfl.batch_matmul"(%x, %y) : (tensor<8x2x1x512xf32>, tensor<2x512x512xf32>) -> tensor<8x2x1x512xf32>
  return %0 : tensor<8x2x1x512xf32>
}
