// RUN: tac-translate %s -output-mlir -device-specs=gpu 2>&1 | FileCheck %s
// RUN: tac-translate %s -output-mlir -device-specs='GPU, CPU' -inline-subgraphs=false \
// RUN:   | FileCheck %s --check-prefix=CALLS
// RUN: tac-translate %s -output-mlir -device-specs=GPU -export-runtime-metadata \
// RUN:   | FileCheck %s --check-prefix=COSTS
// RUN: tac-translate %s -output-mlir | FileCheck %s --check-prefix=PLAIN
// RUN: tac-translate %s | tac-translate -output-mlir -mlir-print-debuginfo -mlir-print-local-scope \
// RUN:   | FileCheck %s --check-prefix=NAMES
// RUN: echo 'tac_filters { op_filter { op_name_pattern: "^sum$" } }' > %t.textproto
// RUN: tac-translate %s -output-mlir -device-specs=GPU -filters=%t.textproto \
// RUN:   | FileCheck %s --check-prefix=FILTERED
// RUN: not tac-translate %s -device-specs=GPO 2>&1 | FileCheck %s --check-prefix=TYPO

// CHECK-NOT: warning
// CHECK: tfl.add {{.*}}tac.device = "GPU"
// CHECK: "tfl.floor"{{.*}}tac.device = "CPU"
// CHECK-NOT: func.func private
// CALLS: call @func_0_GPU_FLOAT
// CALLS: call @func_1_CPU_FLOAT
// COSTS: tfl.add {{.*}}per_device_costs = {CPU = 1.000000e+04 : f32, GPU = 2.000000e+03 : f32}
// COSTS: "tfl.floor"{{.*}}per_device_costs = {CPU = 1.000000e+06 : f32, GPU = -1.000000e+00 : f32}
// PLAIN-NOT: tac.device
// PLAIN: return
// NAMES: tfl.add {{.*}}loc("sum"
// FILTERED: tfl.add {{.*}}{fused_activation_function = "NONE", tac.skip_target_annotation}
// TYPO: tac-translate: error: target 'tac': unknown device 'GPO'; did you mean 'GPU'?
func.func @main(%x: tensor<10000xf32>) -> tensor<10000xf32> {
  %0 = tfl.add %x, %x {fused_activation_function = "NONE"} : tensor<10000xf32> loc("sum")
  %1 = "tfl.tanh"(%0) : (tensor<10000xf32>) -> tensor<10000xf32>
  %2 = "tfl.floor"(%1) : (tensor<10000xf32>) -> tensor<10000xf32>
  return %2 : tensor<10000xf32>
}
