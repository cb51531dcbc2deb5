// RUN: tac-opt-all-backends %s -verify-diagnostics -tac-lower='lowerings=squeeze_as_reshape,expand_dims_as_reshape,mirror_pad_as_gather,integer_pad_as_concatenation,broadcast_to_as_tile,unpack_as_split,select_as_select_v2,space_to_batch_as_transpose,batch_to_space_as_transpose remarks=true' | FileCheck %s

// CHECK-LABEL: @squeeze(
// CHECK: dense<[-1, 4]>
// CHECK: tfl.reshape{{.*}} -> tensor<?x4xf32>
func.func @squeeze(%x: tensor<?x1x4xf32>) -> tensor<?x4xf32> {
  %0 = "tfl.squeeze"(%x) {squeeze_dims = [-2]} : (tensor<?x1x4xf32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

func.func @squeeze_of_whatever_is_1(%x: tensor<?x1x4xf32>) -> tensor<*xf32> {
  // expected-remark@below {{the shape is only known at run time}}
  %0 = "tfl.squeeze"(%x) : (tensor<?x1x4xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// CHECK-LABEL: @expand_dims(
// CHECK: tfl.reshape{{.*}} -> tensor<3x4x1xf32>
func.func @expand_dims(%x: tensor<3x4xf32>) -> tensor<3x4x1xf32> {
  %axis = arith.constant dense<-1> : tensor<i32>
  %0 = "tfl.expand_dims"(%x, %axis) : (tensor<3x4xf32>, tensor<i32>) -> tensor<3x4x1xf32>
  return %0 : tensor<3x4x1xf32>
}

func.func @expand_two_dynamic_dims(%x: tensor<?x?xf32>) -> tensor<?x?x1xf32> {
  %axis = arith.constant dense<-1> : tensor<i32>
  // expected-remark@below {{more than one dimension is dynamic}}
  %0 = "tfl.expand_dims"(%x, %axis) : (tensor<?x?xf32>, tensor<i32>) -> tensor<?x?x1xf32>
  return %0 : tensor<?x?x1xf32>
}

// CHECK-LABEL: @symmetric_pad(
// CHECK: dense<[1, 0, 0, 1, 2, 2]>
// CHECK: tfl.gather{{.*}} -> tensor<1x1x1x6xf32>
func.func @symmetric_pad(%x: tensor<3xf32>) -> tensor<6xf32> {
  %edges = arith.constant dense<[[2, 1]]> : tensor<1x2xi32>
  %0 = "tfl.mirror_pad"(%x, %edges) {mode = #tfl<mirror_pad_attr SYMMETRIC>} : (tensor<3xf32>, tensor<1x2xi32>) -> tensor<6xf32>
  return %0 : tensor<6xf32>
}

func.func @mirror_too_long_to_list(%x: tensor<1000000000xf32>) -> tensor<1000000003xf32> {
  %edges = arith.constant dense<[[2, 1]]> : tensor<1x2xi32>
  // expected-remark@below {{the indices would be too many}}
  %0 = "tfl.mirror_pad"(%x, %edges) {mode = #tfl<mirror_pad_attr REFLECT>} : (tensor<1000000000xf32>, tensor<1x2xi32>) -> tensor<1000000003xf32>
  return %0 : tensor<1000000003xf32>
}

// CHECK-LABEL: @padded_tokens(
// CHECK: dense<0> : tensor<1x2xi32>
// CHECK: tfl.concatenation{{.*}} -> tensor<1x5xi32>
func.func @padded_tokens(%x: tensor<1x3xi32>) -> tensor<1x5xi32> {
  %edges = arith.constant dense<[[0, 0], [0, 2]]> : tensor<2x2xi32>
  %0 = "tfl.pad"(%x, %edges) : (tensor<1x3xi32>, tensor<2x2xi32>) -> tensor<1x5xi32>
  return %0 : tensor<1x5xi32>
}

// CHECK-LABEL: @broadcast_to(
// CHECK: tfl.tile{{.*}} -> tensor<1x2x4x24xf32>
func.func @broadcast_to(%x: tensor<1x2x1x3x8xf32>) -> tensor<1x2x4x3x8xf32> {
  %shape = arith.constant dense<[1, 2, 4, 3, 8]> : tensor<5xi32>
  %0 = "tfl.broadcast_to"(%x, %shape) : (tensor<1x2x1x3x8xf32>, tensor<5xi32>) -> tensor<1x2x4x3x8xf32>
  return %0 : tensor<1x2x4x3x8xf32>
}

func.func @broadcast_of_one_or_many(%x: tensor<?x8xf32>) -> tensor<4x8xf32> {
  %shape = arith.constant dense<[4, 8]> : tensor<2xi32>
  // expected-remark@below {{it broadcasts along a dynamic or empty dimension}}
  %0 = "tfl.broadcast_to"(%x, %shape) : (tensor<?x8xf32>, tensor<2xi32>) -> tensor<4x8xf32>
  return %0 : tensor<4x8xf32>
}

// CHECK-LABEL: @unpack(
// CHECK: tfl.split{{.*}} -> (tensor<1x1x1x3xf32>, tensor<1x1x1x3xf32>)
func.func @unpack(%x: tensor<2x3xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %0, %1 = "tfl.unpack"(%x) {axis = 0 : i32, num = 2 : i32} : (tensor<2x3xf32>) -> (tensor<3xf32>, tensor<3xf32>)
  return %0, %1 : tensor<3xf32>, tensor<3xf32>
}

// CHECK-LABEL: @select_rows(
// CHECK: tfl.select_v2{{.*}}(tensor<2x1xi1>{{.*}} -> tensor<2x2xf32>
func.func @select_rows(%c: tensor<2xi1>, %x: tensor<2x2xf32>, %y: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = "tfl.select"(%c, %x, %y) : (tensor<2xi1>, tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// CHECK-LABEL: @space_to_batch(
// CHECK: tfl.pad{{.*}} -> tensor<1x1x6x4xf32>
// CHECK: tfl.transpose{{.*}} -> tensor<1x2x3x4xf32>
func.func @space_to_batch(%x: tensor<1x5x4xf32>) -> tensor<2x3x4xf32> {
  %block = arith.constant dense<2> : tensor<1xi32>
  %edges = arith.constant dense<[[1, 0]]> : tensor<1x2xi32>
  // expected-remark@below {{integer_pad_as_concatenation declined: it is not int32}}
  %0 = "tfl.space_to_batch_nd"(%x, %block, %edges) : (tensor<1x5x4xf32>, tensor<1xi32>, tensor<1x2xi32>) -> tensor<2x3x4xf32>
  return %0 : tensor<2x3x4xf32>
}

// CHECK-LABEL: @batch_to_space(
// CHECK: tfl.transpose{{.*}} -> tensor<1x3x2x4xf32>
// CHECK: tfl.slice{{.*}} -> tensor<1x1x5x4xf32>
func.func @batch_to_space(%x: tensor<2x3x4xf32>) -> tensor<1x5x4xf32> {
  %block = arith.constant dense<2> : tensor<1xi32>
  %crops = arith.constant dense<[[1, 0]]> : tensor<1x2xi32>
  %0 = "tfl.batch_to_space_nd"(%x, %block, %crops) : (tensor<2x3x4xf32>, tensor<1xi32>, tensor<1x2xi32>) -> tensor<1x5x4xf32>
  return %0 : tensor<1x5x4xf32>
}
