// RUN: tac-opt-all-backends %s -verify-diagnostics -tac-lower='lowerings=broadcast_operands,tile_as_gather remarks=true' | FileCheck %s

// CHECK-LABEL: @branch_of_another_shape(
// CHECK: tfl.select_v2{{.*}} : (tensor<3x1xi1>, tensor<3x4xf32>, tensor<f32>)
func.func @branch_of_another_shape(%c: tensor<3x1xi1>, %x: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %y = arith.constant dense<[[1.0]]> : tensor<1x1xf32>
  // expected-remark@below {{it has that form already}}
  %0 = "tfl.select_v2"(%c, %x, %y) : (tensor<3x1xi1>, tensor<3x4xf32>, tensor<1x1xf32>) -> tensor<3x4xf32>
  return %0 : tensor<3x4xf32>
}

// CHECK-LABEL: @tiled_mask(
// CHECK: dense<[0, 1, 0, 1]>
// CHECK: tfl.gather{{.*}} -> tensor<1x1x1x4xi1>
func.func @tiled_mask(%x: tensor<2xi1>) -> tensor<4xi1> {
  %times = arith.constant dense<2> : tensor<1xi32>
  %0 = "tfl.tile"(%x, %times) : (tensor<2xi1>, tensor<1xi32>) -> tensor<4xi1>
  return %0 : tensor<4xi1>
}

func.func @tiled_dynamic_axis(%x: tensor<?xi1>) -> tensor<?xi1> {
  %times = arith.constant dense<2> : tensor<1xi32>
  // expected-remark@below {{a dimension that changes is dynamic or empty}}
  %0 = "tfl.tile"(%x, %times) : (tensor<?xi1>, tensor<1xi32>) -> tensor<?xi1>
  return %0 : tensor<?xi1>
}
