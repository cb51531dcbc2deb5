// RUN: tac-opt-all-backends %s -verify-diagnostics -tac-lower='lowerings=join_reshapes,join_transposes,cancel_casts remarks=true' | FileCheck %s
// RUN: tac-opt-all-backends %s -tac-lower='lowerings=transpose_into_reshape,join_reshapes,drop_idle_op' | FileCheck %s --check-prefix=UNIT

// CHECK-LABEL: @casts
// CHECK: return %arg0, %{{[0-9]}}
func.func @casts(%x: tensor<2xi32>, %y: tensor<2xi64>) -> (tensor<2xi32>, tensor<2xi64>) {
  %0 = "tfl.cast"(%x) : (tensor<2xi32>) -> tensor<2xi64>
  %1 = "tfl.cast"(%0) : (tensor<2xi64>) -> tensor<2xi32>
  // expected-remark@+1 {{does not come from tfl.cast}}
  %2 = "tfl.cast"(%y) : (tensor<2xi64>) -> tensor<2xi32>
  // expected-remark@+1 {{the first cast loses values}}
  %3 = "tfl.cast"(%2) : (tensor<2xi32>) -> tensor<2xi64>
  return %1, %3 : tensor<2xi32>, tensor<2xi64>
}

// CHECK-LABEL: @transposes
// CHECK-NEXT: return %arg0
func.func @transposes(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %order = arith.constant dense<[1, 0]> : tensor<2xi32>
  %0 = "tfl.transpose"(%x, %order) : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<3x2xf32>
  %1 = "tfl.transpose"(%0, %order) : (tensor<3x2xf32>, tensor<2xi32>) -> tensor<2x3xf32>
  return %1 : tensor<2x3xf32>
}

// Joining would give the second reshape an operand of rank 5, and save nothing.
// CHECK-LABEL: @high_rank
// CHECK: "tfl.reshape"({{.*}} : (tensor<1x1x2x3xf32>,
func.func @high_rank(%x: tensor<1x1x1x2x3xf32>) -> (tensor<1x1x2x3xf32>, tensor<6xf32>) {
  %flat = arith.constant dense<6> : tensor<1xi32>
  // expected-remark@+1 {{does not come from tfl.reshape}}
  %0 = "tfl.squeeze"(%x) {squeeze_dims = [0]} : (tensor<1x1x1x2x3xf32>) -> tensor<1x1x2x3xf32>
  // expected-remark@+1 {{the first one is still needed, and has an unusual rank}}
  %1 = "tfl.reshape"(%0, %flat) : (tensor<1x1x2x3xf32>, tensor<1xi32>) -> tensor<6xf32>
  return %0, %1 : tensor<1x1x2x3xf32>, tensor<6xf32>
}

// UNIT-LABEL: @unit_dimensions
// UNIT-NEXT: return %arg0
func.func @unit_dimensions(%x: tensor<?xf32>) -> tensor<?xf32> {
  %zero = arith.constant dense<0> : tensor<i32>
  %order = arith.constant dense<[1, 0]> : tensor<2xi32>
  // expected-remark@+1 {{does not come from tfl.reshape}}
  %0 = "tfl.expand_dims"(%x, %zero) : (tensor<?xf32>, tensor<i32>) -> tensor<1x?xf32>
  // expected-remark@+1 {{does not come from tfl.transpose}}
  %1 = "tfl.transpose"(%0, %order) : (tensor<1x?xf32>, tensor<2xi32>) -> tensor<?x1xf32>
  // expected-remark@+1 {{does not come from tfl.reshape}}
  %2 = "tfl.squeeze"(%1) {squeeze_dims = [1]} : (tensor<?x1xf32>) -> tensor<?xf32>
  return %2 : tensor<?xf32>
}
