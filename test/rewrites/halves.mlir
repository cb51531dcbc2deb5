// RUN: tac-opt-all-backends %s -split-input-file -target=litert -tac-convert='require-full=true' | FileCheck %s

// A table of 147 MiB, which is also the last layer's weights, is cut once for both.
// CHECK-LABEL: @tied
// CHECK-NOT: 50257x768
// CHECK: tensor<25129x768xf32>
// CHECK: "tfl.select_v2"
// CHECK-COUNT-2: "tfl.fully_connected"
// CHECK: "tfl.concatenation"({{.*}} (tensor<2x25128xf32>, tensor<2x25129xf32>)
func.func @tied(%i: tensor<2xi32>) -> tensor<2x50257xf32> {
  %table = arith.constant dense<0.5> : tensor<50257x768xf32>
  %none = "tfl.no_value"() {value} : () -> none
  %0 = "tfl.embedding_lookup"(%i, %table) : (tensor<2xi32>, tensor<50257x768xf32>) -> tensor<2x768xf32>
  %1 = "tfl.fully_connected"(%0, %table, %none) {fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"} : (tensor<2x768xf32>, tensor<50257x768xf32>, none) -> tensor<2x50257xf32>
  return %1 : tensor<2x50257xf32>
}

// -----

// Halves that are still too large are cut again.
// CHECK-LABEL: @quarters
// CHECK-COUNT-4: "tfl.embedding_lookup"({{.*}}25000x768xf32>
func.func @quarters(%i: tensor<1x2xi32>) -> tensor<1x2x768xf32> {
  %table = arith.constant dense<0.5> : tensor<100000x768xf32>
  %0 = "tfl.gather"(%table, %i) {axis = 0 : i32} : (tensor<100000x768xf32>, tensor<1x2xi32>) -> tensor<1x2x768xf32>
  return %0 : tensor<1x2x768xf32>
}

// -----

// Integer weights stay packed on the accelerator, so these fit.
!weights = tensor<50257x768x!quant.uniform<i8:f32, 0.5>>
// CHECK-LABEL: @packed
// CHECK: "tfl.fully_connected"({{.*}} -> tensor<2x50257xf32>
func.func @packed(%x: tensor<2x768xf32>) -> tensor<2x50257xf32> {
  %w = "tfl.pseudo_qconst"() {qtype = !weights, value = dense<1> : tensor<50257x768xi8>} : () -> !weights
  %none = "tfl.no_value"() {value} : () -> none
  %0 = "tfl.fully_connected"(%x, %w, %none) {fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"} : (tensor<2x768xf32>, !weights, none) -> tensor<2x50257xf32>
  return %0 : tensor<2x50257xf32>
}
