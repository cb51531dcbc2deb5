// MLIR accepts this, and so does the pass driver. A command that says what a runtime does cannot.
// RUN: tac-opt-all-backends %s | FileCheck %s --check-prefix=OPT
// RUN: not tacopt plan %s 2>&1 | FileCheck %s

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %c = "tfl.pseudo_const"() {value = dense<"a"> : tensor<!tf_type.string>} : () -> tensor<!tf_type.string>
  // OPT: tfl.div
  // CHECK: senseless-types.mlir:[[@LINE+1]]:8: error: 'tfl.div' op operand #1 must hold numbers, but is 'tensor<!tf_type.string>'
  %0 = tfl.div(%x, %c) {fused_activation_function = "NONE"} : (tensor<4xf32>, tensor<!tf_type.string>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
