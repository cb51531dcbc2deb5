// RUN: tac-opt-all-backends %s -verify-diagnostics -tac-lower='lowerings=gather_with_flat_indices,gather_nd_as_gather,embedding_lookup_as_gather,scatter_nd_as_gather,reverse_as_gather,one_hot_as_select remarks=true' | FileCheck %s
// RUN: tac-opt-all-backends %s -tac-lower='lowerings=gather_without_batches,gather_before_dequantize' | FileCheck %s --check-prefix=FIRST

// A cast would wrap 2^32 around to a valid index. A look-up among the valid ones fails on it.
// CHECK-LABEL: @matrix_of_indices
// CHECK: %[[VALID:.*]] = "tfl.pseudo_const"() <{value = dense<[0, 1, 2, 3, 4]>
// CHECK: "tfl.gather"(%[[VALID]], %arg1) {{.*}} -> tensor<2x3xi32>
// CHECK: "tfl.gather"({{.*}}) -> tensor<4x6xf32>
// CHECK: "tfl.reshape"({{.*}}) -> tensor<4x2x3xf32>
func.func @matrix_of_indices(%x: tensor<4x5xf32>, %i: tensor<2x3xi64>) -> tensor<4x2x3xf32> {
  // expected-remark@+2 {{it only narrows indices}}
  // expected-remark@+1 {{the indices are already a vector of int32}}
  %0 = "tfl.gather"(%x, %i) {axis = -1 : i32} : (tensor<4x5xf32>, tensor<2x3xi64>) -> tensor<4x2x3xf32>
  return %0 : tensor<4x2x3xf32>
}

// CHECK-LABEL: @embedding
// CHECK: "tfl.gather"({{.*}} : (tensor<5x4xf32>, tensor<6xi32>) -> tensor<6x4xf32>
// CHECK: %[[ROWS:.*]] = "tfl.reshape"
// CHECK-NEXT: return %[[ROWS]]
func.func @embedding(%i: tensor<1x6xi32>) -> tensor<1x6x4xf32> {
  %table = arith.constant dense<1.0> : tensor<5x4xf32>
  // expected-remark@+1 {{already a vector}}
  %0 = "tfl.gather"(%table, %i) {axis = 0 : i32} : (tensor<5x4xf32>, tensor<1x6xi32>) -> tensor<1x6x4xf32>
  return %0 : tensor<1x6x4xf32>
}

func.func @index_out_of_range(%x: tensor<4x5xf32>) -> tensor<5xf32> {
  %i = arith.constant dense<-1> : tensor<i32>
  // expected-remark@+1 {{gather_with_flat_indices declined: an index is out of range}}
  %0 = "tfl.gather"(%x, %i) {axis = 0 : i32} : (tensor<4x5xf32>, tensor<i32>) -> tensor<5xf32>
  return %0 : tensor<5xf32>
}

// FIRST-LABEL: @batches
// FIRST: dense<{{\[+}}0]], {{\[+}}5]]]]> : tensor<1x2x1x1xi32>
// An index past the end of its batch must not reach the next one.
// FIRST: "tfl.equal"(%[[INDEX:[0-9]+]],
// FIRST-NEXT: "tfl.select_v2"(%{{.*}}, %[[INDEX]],
// FIRST: "tfl.gather"({{.*}} : (tensor<10x1xf32>, tensor<6xi32>) -> tensor<6x1xf32>
func.func @batches(%x: tensor<2x5xf32>, %i: tensor<2x3xi32>) -> tensor<2x3xf32> {
  // expected-remark@+1 {{it has batch dimensions}}
  %0 = "tfl.gather"(%x, %i) {axis = 1 : i32, batch_dims = 1 : i32} : (tensor<2x5xf32>, tensor<2x3xi32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// FIRST-LABEL: @float16_table
// FIRST: "tfl.gather"({{.*}}) -> tensor<6x4xf16>
// FIRST-NEXT: "tfl.cast"
func.func @float16_table(%i: tensor<6xi32>) -> tensor<6x4xf32> {
  %stored = arith.constant dense<1.0> : tensor<5x4xf16>
  %table = "tfl.dequantize"(%stored) : (tensor<5x4xf16>) -> tensor<5x4xf32>
  // expected-remark@+1 {{already a vector}}
  %0 = "tfl.gather"(%table, %i) {axis = 0 : i32} : (tensor<5x4xf32>, tensor<6xi32>) -> tensor<6x4xf32>
  return %0 : tensor<6x4xf32>
}

// CHECK-LABEL: @constant_coordinates
// CHECK: dense<[7, 2]> : tensor<2xi32>
// CHECK: "tfl.gather"({{.*}} : (tensor<12x8xf32>, tensor<2xi32>) -> tensor<2x8xf32>
func.func @constant_coordinates(%x: tensor<4x3x8xf32>) -> tensor<2x8xf32> {
  %i = arith.constant dense<[[2, 1], [0, 2]]> : tensor<2x2xi64>
  // expected-remark@+1 {{already a vector}}
  %0 = "tfl.gather_nd"(%x, %i) : (tensor<4x3x8xf32>, tensor<2x2xi64>) -> tensor<2x8xf32>
  return %0 : tensor<2x8xf32>
}

// CHECK-LABEL: @run_time_coordinates
// CHECK: dense<{{\[+}}24, 8, 1]]>
// CHECK: %[[STEPS:.*]] = tfl.mul
// A coordinate that is out of range must not spill into the next one.
// CHECK: %[[CHECKED:.*]] = "tfl.select_v2"(%{{.*}}, %[[STEPS]],
// CHECK-NEXT: "tfl.sum"(%[[CHECKED]],
// CHECK: "tfl.gather"({{.*}} : (tensor<96xf32>, tensor<2xi32>) -> tensor<2xf32>
func.func @run_time_coordinates(%x: tensor<4x3x8xf32>, %i: tensor<2x3xi32>) -> tensor<2xf32> {
  // expected-remark@+1 {{already a vector}}
  %0 = "tfl.gather_nd"(%x, %i) : (tensor<4x3x8xf32>, tensor<2x3xi32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

func.func @dynamic_stride(%x: tensor<4x?xf32>, %i: tensor<3x2xi32>) -> tensor<3xf32> {
  // expected-remark@+1 {{a stride is dynamic}}
  %0 = "tfl.gather_nd"(%x, %i) : (tensor<4x?xf32>, tensor<3x2xi32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}

!symmetric = tensor<5x4x!quant.uniform<i8:f32, 0.5>>
!shifted = tensor<5x4x!quant.uniform<i8:f32, 0.5:3>>

// CHECK-LABEL: @lookups
// CHECK-NEXT: "tfl.gather"(%arg1, %arg0)
// CHECK-NEXT: "tfl.dequantize"
// CHECK-NEXT: "tfl.embedding_lookup"(%arg0, %arg2)
func.func @lookups(%i: tensor<2xi32>, %x: !symmetric, %y: !shifted) -> (tensor<2x4xf32>, tensor<2x4xf32>) {
  // expected-remark@+1 {{already a vector}}
  %0 = "tfl.embedding_lookup"(%i, %x) : (tensor<2xi32>, !symmetric) -> tensor<2x4xf32>
  // expected-remark@+1 {{the table is not symmetric int8}}
  %1 = "tfl.embedding_lookup"(%i, %y) : (tensor<2xi32>, !shifted) -> tensor<2x4xf32>
  return %0, %1 : tensor<2x4xf32>, tensor<2x4xf32>
}

// CHECK-LABEL: @scatter
// CHECK: dense<[1, 2, 0]>
// CHECK: "tfl.concatenation"
// CHECK-NEXT: "tfl.gather"
func.func @scatter(%x: tensor<2xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %distinct = arith.constant dense<[[2], [0]]> : tensor<2x1xi32>
  %equal = arith.constant dense<1> : tensor<2x1xi32>
  %shape = arith.constant dense<3> : tensor<1xi32>
  // expected-remark@+1 {{already a vector}}
  %0 = "tfl.scatter_nd"(%distinct, %x, %shape) : (tensor<2x1xi32>, tensor<2xf32>, tensor<1xi32>) -> tensor<3xf32>
  // expected-remark@+1 {{updates with equal indices are added up}}
  %1 = "tfl.scatter_nd"(%equal, %x, %shape) : (tensor<2x1xi32>, tensor<2xf32>, tensor<1xi32>) -> tensor<3xf32>
  return %0, %1 : tensor<3xf32>, tensor<3xf32>
}

// CHECK-LABEL: @reverse
// CHECK-NEXT: dense<[2, 1, 0]>
// CHECK-NEXT: "tfl.gather"(%arg0, {{.*}}axis = 1
func.func @reverse(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %last = arith.constant dense<-1> : tensor<1xi32>
  // expected-remark@+1 {{already a vector}}
  %0 = "tfl.reverse_v2"(%x, %last) : (tensor<?x3xf32>, tensor<1xi32>) -> tensor<?x3xf32>
  return %0 : tensor<?x3xf32>
}

// CHECK-LABEL: @one_hot
// CHECK: "tfl.equal"({{.*}}) -> tensor<1x1x3x2xi1>
// CHECK-NEXT: "tfl.select_v2"
func.func @one_hot(%i: tensor<2xi32>, %on: tensor<f32>, %off: tensor<f32>) -> tensor<3x2xf32> {
  %depth = arith.constant dense<3> : tensor<i32>
  %0 = "tfl.one_hot"(%i, %depth, %on, %off) {axis = 0 : i32} : (tensor<2xi32>, tensor<i32>, tensor<f32>, tensor<f32>) -> tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}
