// RUN: tac-opt-all-backends %s -split-input-file -inline | FileCheck %s --check-prefixes=CHECK,ALL
// RUN: tac-opt-all-backends %s -split-input-file -inline=keep-region-bodies | FileCheck %s --check-prefixes=CHECK,KEEP

// CHECK-LABEL: @through_two_levels
// CHECK-NEXT: %0 = "t.work"(%arg0)
// CHECK-NEXT: return %0
// CHECK-NOT: func.func private
func.func @through_two_levels(%x: i1) -> i1 {
  %0 = call @outer(%x) : (i1) -> i1
  return %0 : i1
}
func.func private @outer(%x: i1) -> i1 {
  %0 = call @inner(%x) : (i1) -> i1
  return %0 : i1
}
func.func private @inner(%x: i1) -> i1 {
  %0 = "t.work"(%x) : (i1) -> i1
  return %0 : i1
}

// -----

// CHECK-LABEL: @calls_that_stay
// CHECK-NEXT: call @calls_that_stay()
// CHECK-NEXT: call @declared()
// CHECK-NEXT: call @empty() {no_inline}
func.func @calls_that_stay() {
  call @calls_that_stay() : () -> ()
  call @declared() : () -> ()
  call @empty() {no_inline} : () -> ()
  return
}
func.func private @declared()
func.func private @empty() {
  return
}

// -----

// CHECK-LABEL: @region_body
// ALL-NOT: call
// KEEP: func.call @body()
func.func @region_body(%flag: tensor<i1>) {
  "tfl.if"(%flag) ({
    func.call @body() : () -> ()
    "tfl.yield"() : () -> ()
  }, {}) : (tensor<i1>) -> ()
  return
}
func.func private @body() {
  return
}

// -----

// CHECK-LABEL: @what_is_left_keeps_all_that_it_names
// CHECK: func.func private @first()
// CHECK: func.func private @second()
func.func @what_is_left_keeps_all_that_it_names() {
  call @second() : () -> ()
  return
}
func.func private @unused() {
  call @first() : () -> ()
  %0 = constant @first : () -> ()
  return
}
func.func private @first() {
  %0 = constant @second : () -> ()
  return
}
func.func private @second() {
  return
}
