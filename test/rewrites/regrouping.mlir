// RUN: tac-opt-all-backends %s -verify-diagnostics -tac-lower='lowerings=regroup_elementwise,regroup_transpose,regroup_slice,regroup_pad,regroup_tile,regroup_concatenation,regroup_along_axis,regroup_normalization,regroup_arg_extreme,regroup_reduction,regroup_batch_matmul remarks=true' | FileCheck %s

// CHECK-LABEL: @anchors(
// CHECK: tfl.mul{{.*}} : tensor<1x16x3x2xf32>
func.func @anchors(%x: tensor<1x4x4x3x2xf32>) -> tensor<1x4x4x3x2xf32> {
  %w = arith.constant dense<2.0> : tensor<3x2xf32>
  // expected-remark@below {{it has that form already}}
  %0 = "tfl.mul"(%x, %w) {fused_activation_function = "NONE"} : (tensor<1x4x4x3x2xf32>, tensor<3x2xf32>) -> tensor<1x4x4x3x2xf32>
  return %0 : tensor<1x4x4x3x2xf32>
}

// Repeating the constant along one axis frees the batch.
// CHECK-LABEL: @constant_with_a_batch(
// CHECK: tfl.add{{.*}} : (tensor<1x6x4x5xf32>, tensor<1x6x4x1xf32>)
func.func @constant_with_a_batch(%x: tensor<2x3x4x5xf32>) -> tensor<2x3x4x5xf32> {
  %w = arith.constant dense<2.0> : tensor<2x1x4x1xf32>
  // expected-remark@below {{it has that form already}}
  %0 = "tfl.add"(%x, %w) {fused_activation_function = "NONE"} : (tensor<2x3x4x5xf32>, tensor<2x1x4x1xf32>) -> tensor<2x3x4x5xf32>
  return %0 : tensor<2x3x4x5xf32>
}

// CHECK-LABEL: @run_time_scalar(
// CHECK: tfl.mul{{.*}} : (tensor<1x1x1x3xf32>, tensor<1x1x1x1xf32>)
func.func @run_time_scalar(%x: tensor<3xf32>, %y: tensor<f32>) -> tensor<3xf32> {
  // expected-remark@below {{it has that form already}}
  %0 = "tfl.mul"(%x, %y) {fused_activation_function = "NONE"} : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}

func.func @per_axis(%x: tensor<2x3x!quant.uniform<i8:f32:0, {0.5,0.25}>>) -> tensor<2x3xf32> {
  // expected-remark@below {{it is quantized per axis}}
  %0 = "tfl.dequantize"(%x) : (tensor<2x3x!quant.uniform<i8:f32:0, {0.5,0.25}>>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @channel_shuffle(
// CHECK: tfl.transpose{{.*}} -> tensor<1x16x3x2xf32>
func.func @channel_shuffle(%x: tensor<1x4x4x2x3xf32>) -> tensor<1x4x4x3x2xf32> {
  %order = arith.constant dense<[0, 1, 2, 4, 3]> : tensor<5xi32>
  // expected-remark@below {{it has that form already}}
  %0 = "tfl.transpose"(%x, %order) : (tensor<1x4x4x2x3xf32>, tensor<5xi32>) -> tensor<1x4x4x3x2xf32>
  return %0 : tensor<1x4x4x3x2xf32>
}

func.func @empty(%x: tensor<0x2x3x4x5xf32>) -> tensor<2x0x3x4x5xf32> {
  %order = arith.constant dense<[1, 0, 2, 3, 4]> : tensor<5xi32>
  // expected-remark@below {{the tensor is empty}}
  %0 = "tfl.transpose"(%x, %order) : (tensor<0x2x3x4x5xf32>, tensor<5xi32>) -> tensor<2x0x3x4x5xf32>
  return %0 : tensor<2x0x3x4x5xf32>
}

// CHECK-LABEL: @slice(
// CHECK: tfl.slice{{.*}} -> tensor<1x6x2x30xf32>
func.func @slice(%x: tensor<2x3x4x5x6xf32>) -> tensor<2x3x2x5x6xf32> {
  %begin = arith.constant dense<[0, 0, 1, 0, 0]> : tensor<5xi32>
  %size = arith.constant dense<[-1, -1, 2, -1, -1]> : tensor<5xi32>
  // expected-remark@below {{it has that form already}}
  %0 = "tfl.slice"(%x, %begin, %size) : (tensor<2x3x4x5x6xf32>, tensor<5xi32>, tensor<5xi32>) -> tensor<2x3x2x5x6xf32>
  return %0 : tensor<2x3x2x5x6xf32>
}

// CHECK-LABEL: @padded_batch(
// CHECK: tfl.pad{{.*}} -> tensor<1x3x12x5xf32>
func.func @padded_batch(%x: tensor<1x3x4x5xf32>) -> tensor<3x3x4x5xf32> {
  %edges = arith.constant dense<[[1, 1], [0, 0], [0, 0], [0, 0]]> : tensor<4x2xi32>
  // expected-remark@below {{it has that form already}}
  %0 = "tfl.pad"(%x, %edges) : (tensor<1x3x4x5xf32>, tensor<4x2xi32>) -> tensor<3x3x4x5xf32>
  return %0 : tensor<3x3x4x5xf32>
}

// CHECK-LABEL: @tile(
// CHECK: tfl.tile{{.*}} -> tensor<1x24x5x12xf32>
func.func @tile(%x: tensor<2x3x4x5x6xf32>) -> tensor<2x3x4x5x12xf32> {
  %times = arith.constant dense<[1, 1, 1, 1, 2]> : tensor<5xi32>
  // expected-remark@below {{it has that form already}}
  %0 = "tfl.tile"(%x, %times) : (tensor<2x3x4x5x6xf32>, tensor<5xi32>) -> tensor<2x3x4x5x12xf32>
  return %0 : tensor<2x3x4x5x12xf32>
}

// CHECK-LABEL: @concatenation(
// CHECK: tfl.concatenation{{.*}} -> tensor<1x2x6x120xf32>
func.func @concatenation(%x: tensor<2x3x4x5x6xf32>) -> tensor<2x6x4x5x6xf32> {
  // expected-remark@below {{it has that form already}}
  %0 = "tfl.concatenation"(%x, %x) {axis = -4 : i32, fused_activation_function = "NONE"} : (tensor<2x3x4x5x6xf32>, tensor<2x3x4x5x6xf32>) -> tensor<2x6x4x5x6xf32>
  return %0 : tensor<2x6x4x5x6xf32>
}

// CHECK-LABEL: @cumsum(
// CHECK: tfl.cumsum{{.*}} -> tensor<1x1x1x6xf32>
func.func @cumsum(%x: tensor<6xf32>) -> tensor<6xf32> {
  %axis = arith.constant dense<0> : tensor<i32>
  // expected-remark@below {{it has that form already}}
  %0 = "tfl.cumsum"(%x, %axis) : (tensor<6xf32>, tensor<i32>) -> tensor<6xf32>
  return %0 : tensor<6xf32>
}

// CHECK-LABEL: @softmax(
// CHECK: tfl.softmax{{.*}} -> tensor<1x24x5x6xf32>
func.func @softmax(%x: tensor<2x3x4x5x6xf32>) -> tensor<2x3x4x5x6xf32> {
  // expected-remark@below {{it has that form already}}
  %0 = "tfl.softmax"(%x) {beta = 1.0 : f32} : (tensor<2x3x4x5x6xf32>) -> tensor<2x3x4x5x6xf32>
  return %0 : tensor<2x3x4x5x6xf32>
}

// CHECK-LABEL: @arg_max(
// CHECK: tfl.arg_max{{.*}}(tensor<1x2x3x1xf32>{{.*}} -> tensor<1x2x1xi32>
func.func @arg_max(%x: tensor<2x3xf32>) -> tensor<2xi32> {
  %axis = arith.constant dense<1> : tensor<i32>
  // expected-remark@below {{it has that form already}}
  %0 = "tfl.arg_max"(%x, %axis) : (tensor<2x3xf32>, tensor<i32>) -> tensor<2xi32>
  return %0 : tensor<2xi32>
}

// CHECK-LABEL: @mean(
// CHECK: tfl.mean{{.*}} -> tensor<1x6x1x6xf32>
func.func @mean(%x: tensor<2x3x4x5x6xf32>) -> tensor<2x3x6xf32> {
  %axes = arith.constant dense<[2, 3]> : tensor<2xi32>
  // expected-remark@below {{it has that form already}}
  %0 = "tfl.mean"(%x, %axes) {keep_dims = false} : (tensor<2x3x4x5x6xf32>, tensor<2xi32>) -> tensor<2x3x6xf32>
  return %0 : tensor<2x3x6xf32>
}

// CHECK-LABEL: @batch_matmul(
// CHECK: tfl.batch_matmul{{.*}} -> tensor<?x6x4x4xf32>
func.func @batch_matmul(%x: tensor<?x2x3x4x4xf32>) -> tensor<?x2x3x4x4xf32> {
  // expected-remark@below {{it has that form already}}
  %0 = "tfl.batch_matmul"(%x, %x) : (tensor<?x2x3x4x4xf32>, tensor<?x2x3x4x4xf32>) -> tensor<?x2x3x4x4xf32>
  return %0 : tensor<?x2x3x4x4xf32>
}

func.func @slice_of_a_dynamic_axis(%x: tensor<?xf32>) -> tensor<2xf32> {
  %two = arith.constant dense<2> : tensor<1xi32>
  // expected-remark@below {{it cuts a dynamic dimension}}
  %0 = "tfl.slice"(%x, %two, %two) : (tensor<?xf32>, tensor<1xi32>, tensor<1xi32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
