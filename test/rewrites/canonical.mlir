// RUN: tac-opt-all-backends %s -canonicalize | FileCheck %s

// CHECK-LABEL: @constants_merge_and_rise
// CHECK-NEXT: %cst = arith.constant dense<1> : tensor<i32>
// CHECK-NEXT: "t.first"
// CHECK-NEXT: "t.use"(%cst, %cst)
func.func @constants_merge_and_rise() {
  "t.first"() : () -> ()
  %0 = "tfl.pseudo_const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %1 = arith.constant dense<1> : tensor<i32>
  %dead = "tfl.abs"(%1) : (tensor<i32>) -> tensor<i32>
  "t.use"(%0, %1) : (tensor<i32>, tensor<i32>) -> ()
  return
}

// CHECK-LABEL: @reshape_chain
// CHECK-NEXT: %cst = arith.constant dense<[3, 2]>
// CHECK-NEXT: %0 = "tfl.reshape"(%arg0, %cst) :
// CHECK-NEXT: return %0, %arg0
func.func @reshape_chain(%x: tensor<6xf32>) -> (tensor<3x2xf32>, tensor<6xf32>) {
  %wide = arith.constant dense<[2, 3]> : tensor<2xi32>
  %tall = arith.constant dense<[3, 2]> : tensor<2xi32>
  %flat = arith.constant dense<6> : tensor<1xi32>
  %0 = "tfl.reshape"(%x, %wide) : (tensor<6xf32>, tensor<2xi32>) -> tensor<2x3xf32>
  %1 = "tfl.reshape"(%0, %tall) {tac.device = "GPU"} : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<3x2xf32>
  %2 = "tfl.reshape"(%0, %flat) : (tensor<2x3xf32>, tensor<1xi32>) -> tensor<6xf32>
  return %1, %2 : tensor<3x2xf32>, tensor<6xf32>
}

// CHECK-LABEL: @reshaped_constant
// CHECK-NEXT: %cst = arith.constant dense<[1, 2]> : tensor<2xi8>
// CHECK-NEXT: return %cst
func.func @reshaped_constant() -> tensor<2xi8> {
  %value = arith.constant dense<[[1], [2]]> : tensor<2x1xi8>
  %shape = arith.constant dense<2> : tensor<1xi32>
  %0 = "tfl.reshape"(%value, %shape) : (tensor<2x1xi8>, tensor<1xi32>) -> tensor<2xi8>
  return %0 : tensor<2xi8>
}

// CHECK-LABEL: @equal_dynamic_types_prove_nothing
// CHECK: "tfl.reshape"
func.func @equal_dynamic_types_prove_nothing(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %shape = arith.constant dense<[1, -1]> : tensor<2xi32>
  %0 = "tfl.reshape"(%x, %shape) : (tensor<?x?xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}
