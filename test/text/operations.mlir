// RUN: tac-opt-all-backends %s -split-input-file | tac-opt-all-backends -split-input-file -mlir-print-op-generic | tac-opt-all-backends -split-input-file | FileCheck %s

// CHECK-LABEL: @several_results
// CHECK-NEXT: %0:3 = "t.three"
// CHECK-NEXT: "t.use"(%0#2, %0#1, %0#0)
func.func @several_results() {
  %pair:2, %last = "t.three"() : () -> (i1, i2, i3)
  "t.use"(%last, %pair#1, %pair) : (i3, i2, i1) -> ()
  return
}

// CHECK-LABEL: @blocks
// CHECK-NEXT: "t.branch"()[^bb2]
// CHECK-NEXT: ^bb1: // pred: ^bb2
// CHECK-NEXT: return %1 : i8
// CHECK-NEXT: ^bb2(%0: i1): // 2 preds: ^bb0, ^bb2
func.func @blocks() -> i8 {
  "t.branch"()[^loop] : () -> ()
^exit:
  return %later : i8
^loop(%flag: i1):
  %later = "t.make"() : () -> i8
  "t.branch"(%flag)[^loop, ^exit] : (i1) -> ()
}

// CHECK-LABEL: @properties
// CHECK-NEXT: "tfl.softmax"(%arg0) <{beta = 1.000000e+00 : f32}> {note}
// CHECK-NEXT: "tfl.softmax"(%arg0) <{beta = 2.000000e+00 : f32}> :
// CHECK-NEXT: "t.unknown"() <{a = 1 : i64}> {b = 2 : i64}
func.func @properties(%x: tensor<2xf32>) {
  %older = "tfl.softmax"(%x) {note, beta = 1.0 : f32} : (tensor<2xf32>) -> tensor<2xf32>
  %newer = "tfl.softmax"(%x) <{beta = 2.0 : f32, not_its_own}> : (tensor<2xf32>) -> tensor<2xf32>
  "t.unknown"() <{a = 1}> {b = 2} : () -> ()
  return
}

// CHECK-LABEL: @short_form_needs_one_type
// CHECK-NEXT: tfl.add %arg0, %arg0 {fused_activation_function = "NONE"} : tensor<2xf32>
// CHECK-NEXT: tfl.add(%arg0, %arg1) <{fused_activation_function = "NONE"}> : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
func.func @short_form_needs_one_type(%x: tensor<2xf32>, %y: tensor<f32>) {
  %0 = "tfl.add"(%x, %x) {fused_activation_function = "NONE"} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %1 = "tfl.add"(%x, %y) {fused_activation_function = "NONE"} : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return
}

// CHECK-LABEL: @constants
// CHECK-NEXT: %c-1_i32 = arith.constant -1 : i32
// CHECK-NEXT: %true = arith.constant true
// CHECK-NEXT: %cst = arith.constant dense<1> : tensor<i8>
// CHECK-NEXT: %c = stablehlo.constant dense<1> : tensor<i8>
// CHECK-NEXT: %cst_0 = stablehlo.constant() <{value = dense<1> : tensor<i8>}> : () -> tensor<!quant.uniform<i8:f32, 5.000000e-01>>
// CHECK-NEXT: %f = constant @constants : () -> ()
// CHECK-NEXT: call_indirect %f() : () -> ()
func.func @constants() {
  %0 = arith.constant -1 : i32
  %1 = arith.constant true
  %2 = arith.constant dense<1> : tensor<i8>
  %3 = stablehlo.constant dense<1> : tensor<i8>
  %4 = stablehlo.constant() <{value = dense<1> : tensor<i8>}> : () -> tensor<!quant.uniform<i8:f32, 0.5>>
  %5 = func.constant @constants : () -> ()
  func.call_indirect %5() : () -> ()
  return
}

// -----

// CHECK-LABEL: module @named attributes {t.note} {
// CHECK-NEXT: func.func nested @"a b"(i1 {t.in}, i2) -> (i3 {t.out}) attributes {t.own}
module @named attributes {t.note} {
  func.func nested @"a b"(%x: i1 {t.in}, %y: i2) -> (i3 {t.out}) attributes {t.own}
}
