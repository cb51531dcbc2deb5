// RUN: tac-opt-all-backends %s -symbol-dce | FileCheck %s

// CHECK-NOT: @dead
func.func private @dead_cycle() {
  call @dead_cycle() : () -> ()
  call @dead_leaf() : () -> ()
  return
}
func.func private @dead_leaf()

// CHECK: func.func private @in_an_array()
// CHECK: func.func private @in_a_tf_attribute()
// CHECK: func.func private @by_string()
// CHECK: func.func nested @from_outside()
// CHECK-NOT: @dead
func.func private @in_an_array()
func.func private @in_a_tf_attribute()
func.func private @by_string()
module @inner {
  func.func nested @from_outside()
  func.func private @dead_inside()
}

func.func @main() {
  "t.op"() {a = [@in_an_array], b = #tf_type.func<@in_a_tf_attribute, {}>, c = @inner::@from_outside} : () -> ()
  "tfl.call_once"() {session_init_function = "by_string"} : () -> ()
  return
}
