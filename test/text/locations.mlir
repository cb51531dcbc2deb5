// RUN: tac-opt-all-backends %s -mlir-print-debuginfo | FileCheck %s --check-prefix=ALIASED
// RUN: tac-opt-all-backends %s -mlir-print-debuginfo -mlir-print-local-scope | FileCheck %s --check-prefix=LOCAL

// ALIASED: "t.named"() : () -> () loc(#[[NAME:loc[0-9]*]])
// ALIASED: #[[NAME]] = loc("conv")

// LOCAL: "t.here"() : () -> () loc("{{.*}}locations.mlir":8:1)
"t.here"() : () -> ()
// LOCAL: "t.named"() : () -> () loc("conv")
"t.named"() : () -> () loc(#defined_below)
// LOCAL: loc(fused["a", "b"])
"t.flattened"() : () -> () loc(fused["a", unknown, fused["b", "a"]])
// LOCAL: loc(callsite("f"("m.py":1:2) at "m.py":3:4 to :9))
"t.called"() : () -> () loc(callsite("f"("m.py":1:2) at "m.py":3:4 to 3:9))

#defined_below = loc("conv")
