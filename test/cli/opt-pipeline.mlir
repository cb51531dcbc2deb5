// RUN: tac-opt-all-backends %s -pass-pipeline='builtin.module(func.func(tfl-target-annotation{device-specs=GPU}), tfl-raise-target-subgraphs, tfl-fold-constants-to-subgraph, tfl-get-alternative-subgraph{device-specs=GPU}, tfl-compute-cost, tfl-pick-subgraphs, inline, symbol-dce)' | FileCheck %s

// The GPU has no sub, but with its rewrite the whole function stays there.
// CHECK: "tfl.exp"({{.*}}tac.device = "GPU"
// CHECK: tfl.mul({{.*}}tac.device = "GPU"
// CHECK: tfl.add {{.*}}tac.device = "GPU"
// CHECK-NOT: func.func private
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = "tfl.exp"(%x) : (tensor<8xf32>) -> tensor<8xf32>
  %1 = tfl.sub %0, %x {fused_activation_function = "NONE"} : tensor<8xf32>
  return %1 : tensor<8xf32>
}
