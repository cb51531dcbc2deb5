// RUN: not tac-opt-all-backends %s -split-input-file > %t.out 2> %t.err
// RUN: FileCheck %s < %t.out
// RUN: FileCheck %s --check-prefix=ERROR < %t.err

// CHECK: @same_name()
func.func private @same_name()

// -----

// A bad chunk stops no other, and its lines are counted from the top of the file.
// ERROR: split-input.mlir:12:24: error: expected ')' or a type
func.func private @bad(?)

// -----

// CHECK-NOT: @bad
// CHECK: @same_name(i1)
func.func private @same_name(i1)
