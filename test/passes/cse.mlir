// RUN: tac-opt-all-backends %s -cse | FileCheck %s

!f = tensor<2xf32>

// CHECK-LABEL: @equal_ops_merge_and_dead_ones_go
// CHECK-NEXT: %0 = "tfl.exp"
// CHECK-NEXT: return %0, %0
func.func @equal_ops_merge_and_dead_ones_go(%x: !f) -> (!f, !f) {
  %0 = "tfl.exp"(%x) : (!f) -> !f
  %1 = "tfl.exp"(%x) : (!f) -> !f
  %dead = "tfl.log"(%1) : (!f) -> !f
  return %0, %1 : !f, !f
}

// CHECK-LABEL: @only_commutative_ops_ignore_order
// CHECK: return %0, %0, %1, %2
func.func @only_commutative_ops_ignore_order(%x: !f, %y: !f) -> (!f, !f, !f, !f) {
  %0 = tfl.add %x, %y {fused_activation_function = "NONE"} : !f
  %1 = tfl.add %y, %x {fused_activation_function = "NONE"} : !f
  %2 = tfl.sub %x, %y {fused_activation_function = "NONE"} : !f
  %3 = tfl.sub %y, %x {fused_activation_function = "NONE"} : !f
  return %0, %1, %2, %3 : !f, !f, !f, !f
}

// CHECK-LABEL: @effects_and_state_stay_apart
// CHECK: return %0, %1, %2, %3
func.func @effects_and_state_stay_apart(%shape: tensor<1xi32>) -> (!f, !f, !f, !f) {
  %0 = "tfl.random_uniform"(%shape) : (tensor<1xi32>) -> !f
  %1 = "tfl.random_uniform"(%shape) : (tensor<1xi32>) -> !f
  %2 = "tfl.pseudo_const"() {value = dense<0.0> : !f, tfl.is_variable} : () -> !f
  %3 = "tfl.pseudo_const"() {value = dense<0.0> : !f, tfl.is_variable} : () -> !f
  return %0, %1, %2, %3 : !f, !f, !f, !f
}
