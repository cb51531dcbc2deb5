// RUN: tac-opt-all-backends %s -tac-lower='lowerings=square_as_mul remarks=true' -verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @float(
// CHECK-SAME:      %[[ARG_0:[^:]+]]: tensor<?x8xf32>) -> tensor<?x8xf32> {
// CHECK-NEXT:    %[[MUL_0:[^ :]+]] = tfl.mul %[[ARG_0]], %[[ARG_0]] {fused_activation_function = "NONE"} : tensor<?x8xf32>
// CHECK-NEXT:    return %[[MUL_0]] : tensor<?x8xf32>
// CHECK-NEXT:  }
func.func @float(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %0 = "tfl.square"(%x) : (tensor<?x8xf32>) -> tensor<?x8xf32>
  return %0 : tensor<?x8xf32>
}

// CHECK-LABEL: func.func @integer(
// CHECK-SAME:      %[[ARG_0:[^:]+]]: tensor<8xi32>) -> tensor<8xi32> {
// CHECK-NEXT:    %[[SQUARE_0:[^ :]+]] = "tfl.square"(%[[ARG_0]]) : (tensor<8xi32>) -> tensor<8xi32>
// CHECK-NEXT:    return %[[SQUARE_0]] : tensor<8xi32>
// CHECK-NEXT:  }
func.func @integer(%x: tensor<8xi32>) -> tensor<8xi32> {
  // expected-remark@below {{square_as_mul declined: it is not in floating point}}
  %0 = "tfl.square"(%x) : (tensor<8xi32>) -> tensor<8xi32>
  return %0 : tensor<8xi32>
}
