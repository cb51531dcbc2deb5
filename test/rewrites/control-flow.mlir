// RUN: tac-opt-all-backends %s -tac-simplify | FileCheck %s
// RUN: tac-opt-all-backends %s -verify-diagnostics -tac-lower='lowerings=unroll_loop,take_constant_branch remarks=true'

// The loop writes one row in each step, which leaves one concatenation of the rows.
// CHECK-LABEL: @collecting
// CHECK-NEXT: %[[A:.*]] = "tfl.tanh"(%arg0)
// CHECK-NEXT: %[[B:.*]] = "tfl.tanh"(%[[A]])
// CHECK-NEXT: %[[C:.*]] = "tfl.tanh"(%[[B]])
// CHECK-NEXT: "tfl.concatenation"(%[[A]], %[[B]], %[[C]])
// CHECK-NEXT: "tfl.neg"
!i = tensor<1xi32>
!row = tensor<1xf32>
!list = tensor<?xf32>
func.func @collecting(%x: !row) -> tensor<3xf32> {
  %zero = arith.constant dense<0> : !i
  %one = arith.constant dense<1> : !i
  %three = arith.constant dense<3> : !i
  %rest = arith.constant dense<-1> : !i
  %blank = arith.constant dense<0.0> : tensor<3xf32>
  %0:3 = "tfl.while"(%zero, %x, %blank) ({
  ^bb0(%i: !i, %v: !row, %list: !list):
    %more = "tfl.less"(%i, %three) : (!i, !i) -> tensor<1xi1>
    "tfl.yield"(%more) : (tensor<1xi1>) -> ()
  }, {
  ^bb0(%i: !i, %v: !row, %list: !list):
    %next = tfl.add %i, %one {fused_activation_function = "NONE"} : !i
    %w = "tfl.tanh"(%v) : (!row) -> !row
    %head = "tfl.slice"(%list, %zero, %i) : (!list, !i, !i) -> !list
    %tail = "tfl.slice"(%list, %next, %rest) : (!list, !i, !i) -> !list
    %all = "tfl.concatenation"(%head, %w, %tail) {axis = 0 : i32, fused_activation_function = "NONE"} : (!list, !row, !list) -> !list
    "tfl.yield"(%next, %w, %all) : (!i, !row, !list) -> ()
  }) : (!i, !row, tensor<3xf32>) -> (!i, !row, !list)
  %1 = "tfl.neg"(%0#2) : (!list) -> tensor<3xf32>
  return %1 : tensor<3xf32>
}

// CHECK-LABEL: @unknown_length
// CHECK: "tfl.while"
func.func @unknown_length(%start: tensor<i1>) -> tensor<i1> {
  // expected-remark@+1 {{its length is only known at run time}}
  %0 = "tfl.while"(%start) ({
  ^bb0(%more: tensor<i1>):
    "tfl.yield"(%more) : (tensor<i1>) -> ()
  }, {
  ^bb0(%more: tensor<i1>):
    %not = "tfl.logical_not"(%more) : (tensor<i1>) -> tensor<i1>
    "tfl.yield"(%not) : (tensor<i1>) -> ()
  }) : (tensor<i1>) -> tensor<i1>
  return %0 : tensor<i1>
}

// CHECK-LABEL: @branches
// CHECK-NEXT: "tfl.exp"(%arg1)
// CHECK-NEXT: "tf.If"(%arg0
// CHECK-NOT: @never
func.func @branches(%c: tensor<i1>, %x: !row) -> !row {
  %false = arith.constant dense<false> : tensor<i1>
  %0 = "tf.If"(%false, %x) {then_branch = @never, else_branch = @grow} : (tensor<i1>, !row) -> !row
  // expected-remark@+1 {{the condition must be constant}}
  %1 = "tf.If"(%c, %0) {then_branch = @grow, else_branch = @grow} : (tensor<i1>, !row) -> !row
  return %1 : !row
}
func.func private @never(%x: !row) -> !row {
  return %x : !row
}
func.func private @grow(%x: !row) -> !row {
  %0 = "tfl.exp"(%x) : (!row) -> !row
  return %0 : !row
}
