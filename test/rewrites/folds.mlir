// RUN: tac-opt-all-backends %s -verify-diagnostics -tac-lower='lowerings=fold_arithmetic,move_stored_weights,fold_densify,fold_shape,fold_product_of_zeros remarks=true' | FileCheck %s
// RUN: tac-opt-all-backends %s -tac-lower='lowerings=fold_movement,fold_fixed_dimensions,fold_reshape_sizes' | FileCheck %s --check-prefix=MOVE

// CHECK-LABEL: @division
// CHECK-DAG: dense<[-3, 3]>
// CHECK-DAG: dense<[-4, 3]>
func.func @division() -> (tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) {
  %x = arith.constant dense<[-7, 7]> : tensor<2xi32>
  %two = arith.constant dense<2> : tensor<2xi32>
  %zero = arith.constant dense<0> : tensor<2xi32>
  %0 = tfl.div %x, %two {fused_activation_function = "NONE"} : tensor<2xi32>
  %1 = tfl.floor_div %x, %two : tensor<2xi32>
  // expected-remark@+1 {{it divides by zero}}
  %2 = tfl.floor_div %x, %zero : tensor<2xi32>
  return %0, %1, %2 : tensor<2xi32>, tensor<2xi32>, tensor<2xi32>
}

// CHECK-LABEL: @stored_weights
// CHECK-NEXT: tensor<1x2x!quant.uniform<i8:f32:1, {5.000000e-01,2.500000e-01}>>
// CHECK-NEXT: "tfl.dequantize"
// CHECK-NEXT: return
!q = tensor<2x1x!quant.uniform<i8:f32:0, {0.5, 0.25}>>
func.func @stored_weights() -> tensor<1x2xf32> {
  %w = "tfl.pseudo_qconst"() {qtype = !q, value = dense<[[1], [2]]> : tensor<2x1xi8>} : () -> !q
  %order = arith.constant dense<[1, 0]> : tensor<2xi32>
  %0 = "tfl.dequantize"(%w) : (!q) -> tensor<2x1xf32>
  %1 = "tfl.transpose"(%0, %order) : (tensor<2x1xf32>, tensor<2xi32>) -> tensor<1x2xf32>
  return %1 : tensor<1x2xf32>
}

// CHECK-LABEL: @sparse
// CHECK-NEXT: dense<{{\[\[}}0, 5], [7, 0]]>
func.func @sparse() -> tensor<2x2xi8> {
  %0 = "tfl.pseudo_sparse_const"() {value = dense<0> : tensor<2x2xi8>, compressed_data = dense<[5, 7]> : tensor<2xi8>, s_param = #tfl.sparsity_parameter<traversal_order = [0, 1], block_map = [], dim_metadata = <format = DENSE, dense_size = 2, segments = [], indices = []>, <format = SPARSE_CSR, dense_size = 0, segments = [0, 1, 2], indices = [1, 0]>>} : () -> tensor<2x2xi8>
  %1 = "tfl.densify"(%0) : (tensor<2x2xi8>) -> tensor<2x2xi8>
  return %1 : tensor<2x2xi8>
}

// CHECK-LABEL: @first_step
// CHECK-NEXT: dense<{{\[\[}}0.000000e+00, 3.000000e+00]]>
func.func @first_step() -> tensor<1x2xf32> {
  %state = arith.constant dense<0.0> : tensor<1x4xf32>
  %w = arith.constant dense<1.0> : tensor<2x4xf32>
  %b = arith.constant dense<[-3.0, 3.0]> : tensor<2xf32>
  %0 = "tfl.fully_connected"(%state, %w, %b) {fused_activation_function = "RELU", keep_num_dims = false, weights_format = "DEFAULT"} : (tensor<1x4xf32>, tensor<2x4xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  return %0 : tensor<1x2xf32>
}

// CHECK-LABEL: @shapes
// CHECK: dense<[2, 3]>
// MOVE-LABEL: @shapes
// MOVE-DAG: dense<4> : tensor<1xi32>
// MOVE-DAG: dense<[-1, 4]>
// MOVE-NOT: tfl.gather
func.func @shapes(%x: tensor<2x3xf32>, %y: tensor<?x4xf32>) -> (tensor<2xi32>, tensor<1xi32>, tensor<?x4xf32>) {
  %last = arith.constant dense<1> : tensor<1xi32>
  %0 = "tfl.shape"(%x) : (tensor<2x3xf32>) -> tensor<2xi32>
  // expected-remark@+1 {{a dimension is dynamic}}
  %1 = "tfl.shape"(%y) : (tensor<?x4xf32>) -> tensor<2xi32>
  // expected-remark@+1 {{does not come from tfl.dequantize}}
  %2 = "tfl.gather"(%1, %last) {axis = 0 : i32} : (tensor<2xi32>, tensor<1xi32>) -> tensor<1xi32>
  // expected-remark@+1 {{does not come from tfl.dequantize}}
  %3 = "tfl.reshape"(%y, %1) : (tensor<?x4xf32>, tensor<2xi32>) -> tensor<?x4xf32>
  return %0, %2, %3 : tensor<2xi32>, tensor<1xi32>, tensor<?x4xf32>
}

// MOVE-LABEL: @fill
// MOVE-NEXT: dense<1.500000e+00> : tensor<2x3xf32>
func.func @fill() -> tensor<2x3xf32> {
  %shape = arith.constant dense<[2, 3]> : tensor<2xi32>
  %x = arith.constant dense<1.5> : tensor<f32>
  // expected-remark@+1 {{does not come from tfl.dequantize}}
  %0 = "tfl.fill"(%shape, %x) : (tensor<2xi32>, tensor<f32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}
