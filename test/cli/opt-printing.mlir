// RUN: tac-opt-all-backends --allow-unregistered-dialect --mlir-print-op-generic -mlir-elide-elementsattrs-if-larger 2 -o %t < %s
// RUN: FileCheck %s < %t
// RUN: tac-opt-all-backends %s -cse -canonicalize -mlir-print-ir-before-all -mlir-print-ir-after-all -mlir-timing -o %t 2> %t.err
// RUN: FileCheck %s --check-prefix=DUMP < %t.err

// CHECK: "func.func"() <{function_type = () -> (), sym_name = "main"}>
// CHECK-NEXT: value = dense_resource<__elided__> : tensor<3xi8>
// CHECK-NEXT: value = dense<[1, 2]> : tensor<2xi8>
// CHECK-NEXT: value = dense<1> : tensor<3xi8>

// DUMP: IR Dump Before {{.*}} (cse)
// DUMP: arith.constant
// DUMP: IR Dump After {{.*}} (cse)
// DUMP-NOT: arith.constant
// DUMP: IR Dump Before {{.*}} (canonicalize)
// DUMP: Execution time report
// DUMP: %) Parser
// DUMP: (canonicalize)
// DUMP: (100.0%) Total
func.func @main() {
  %0 = arith.constant dense<[1, 2, 3]> : tensor<3xi8>
  %1 = arith.constant dense<[1, 2]> : tensor<2xi8>
  %2 = arith.constant dense<1> : tensor<3xi8>
  return
}
