// RUN: tac-opt-all-backends %s -split-input-file -target=tflite-gpu -tac-legalize -tac-annotate | FileCheck %s
// RUN: tac-opt-all-backends %s -split-input-file -target=litert -tac-legalize | FileCheck %s --check-prefix=LITERT

// The delegate ignores the flag, so the constant is transposed.
// CHECK-LABEL: @adjoint
// CHECK-NOT:   "CPU"
// CHECK:       "tfl.batch_matmul"{{.*}}adj_y = false{{.*}}tensor<4x2xf32>) ->
func.func @adjoint(%x: tensor<1x3x4xf32>) -> tensor<1x3x2xf32> {
  %w = arith.constant dense<[[1., 2., 3., 4.], [5., 6., 7., 8.]]> : tensor<2x4xf32>
  %0 = "tfl.batch_matmul"(%x, %w) {adj_y = true} : (tensor<1x3x4xf32>, tensor<2x4xf32>) -> tensor<1x3x2xf32>
  return %0 : tensor<1x3x2xf32>
}

// -----

// LITERT-LABEL: @constant_first
// LITERT:       "tfl.batch_matmul"{{.*}}adj_x = false, adj_y = false
func.func @constant_first(%x: tensor<1x3x4xf32>) -> tensor<1x2x4xf32> {
  %w = arith.constant dense<[[1., 2., 3.], [4., 5., 6.]]> : tensor<2x3xf32>
  %0 = "tfl.batch_matmul"(%w, %x) : (tensor<2x3xf32>, tensor<1x3x4xf32>) -> tensor<1x2x4xf32>
  return %0 : tensor<1x2x4xf32>
}

// -----

// A GATHER from a constant would make it refuse the model.
// CHECK-LABEL:  @table
// CHECK:        "tfl.embedding_lookup"{{.*}}tac.device = "CPU"
// CHECK-NEXT:   "tfl.tanh"{{.*}}tac.device = "GPU"
func.func @table(%i: tensor<1xi32>) -> tensor<1x2xf32> {
  %table = arith.constant dense<[[1., 2.], [3., 4.]]> : tensor<2x2xf32>
  %0 = "tfl.gather"(%table, %i) {axis = 0 : i32} : (tensor<2x2xf32>, tensor<1xi32>) -> tensor<1x2xf32>
  %1 = "tfl.tanh"(%0) : (tensor<1x2xf32>) -> tensor<1x2xf32>
  return %1 : tensor<1x2xf32>
}

// -----

// LITERT-LABEL: @matrix_of_indices
// LITERT-NOT:   "tfl.gather"
// LITERT:       "tfl.embedding_lookup"
func.func @matrix_of_indices(%i: tensor<1x3xi32>) -> tensor<1x3x2xf32> {
  %table = arith.constant dense<[[1., 2.], [3., 4.]]> : tensor<2x2xf32>
  %0 = "tfl.gather"(%table, %i) {axis = 0 : i32} : (tensor<2x2xf32>, tensor<1x3xi32>) -> tensor<1x3x2xf32>
  return %0 : tensor<1x3x2xf32>
}

// -----

// OpenGL misreads a factor that varies along the width alone.
// CHECK-LABEL:  @factor
// CHECK:        tfl.mul{{.*}}"GPU"{{.*}}(tensor<1x1x4x6xf32>, tensor<1x1x1x6xf32>)
// LITERT-LABEL: @factor
// LITERT:       tfl.mul {{.*}} : tensor<1x4x3x2xf32>
func.func @factor(%x: tensor<1x24xf32>) -> tensor<1x24xf32> {
  %deep = arith.constant dense<[1, 2, 2, 3, 2]> : tensor<5xi32>
  %flat = arith.constant dense<[1, 24]> : tensor<2xi32>
  %c = arith.constant dense<[[1., 2.], [3., 4.], [5., 6.]]> : tensor<3x2xf32>
  %0 = "tfl.reshape"(%x, %deep) : (tensor<1x24xf32>, tensor<5xi32>) -> tensor<1x2x2x3x2xf32>
  %1 = "tfl.mul"(%0, %c) {fused_activation_function = "NONE"} : (tensor<1x2x2x3x2xf32>, tensor<3x2xf32>) -> tensor<1x2x2x3x2xf32>
  %2 = "tfl.reshape"(%1, %flat) : (tensor<1x2x2x3x2xf32>, tensor<2xi32>) -> tensor<1x24xf32>
  return %2 : tensor<1x24xf32>
}

// -----

// The border is joined at rank 4, where the delegate can read it.
// CHECK-LABEL:  @infinite_border
// CHECK:        "tfl.concatenation"{{.*}}"GPU"{{.*}} -> tensor<1x1x3x4xf32>
// LITERT-LABEL: @infinite_border
// LITERT:       "tfl.concatenation"{{.*}} -> tensor<1x1x3x4xf32>
func.func @infinite_border(%x: tensor<1x2x4xf32>) -> tensor<1x3x4xf32> {
  %edges = arith.constant dense<[[0, 0], [1, 0], [0, 0]]> : tensor<3x2xi32>
  %low = arith.constant dense<0xFF800000> : tensor<f32>
  %0 = "tfl.padv2"(%x, %edges, %low) : (tensor<1x2x4xf32>, tensor<3x2xi32>, tensor<f32>) -> tensor<1x3x4xf32>
  return %0 : tensor<1x3x4xf32>
}

// -----

// The last step to a scalar stays on the CPU, and OpenGL has no SUM.
// CHECK-LABEL: @scalar
// CHECK:       "tfl.average_pool_2d"{{.*}}tac.device = "GPU"
// CHECK:       "tfl.squeeze"{{.*}}tac.device = "CPU"
// CHECK-NEXT:  return
func.func @scalar(%x: tensor<1x8xf32>) -> tensor<f32> {
  %deep = arith.constant dense<[1, 1, 2, 2, 2]> : tensor<5xi32>
  %axes = arith.constant dense<[0, 1, 2, 3, 4]> : tensor<5xi32>
  %0 = "tfl.reshape"(%x, %deep) : (tensor<1x8xf32>, tensor<5xi32>) -> tensor<1x1x2x2x2xf32>
  %1 = "tfl.sum"(%0, %axes) {keep_dims = false} : (tensor<1x1x2x2x2xf32>, tensor<5xi32>) -> tensor<f32>
  return %1 : tensor<f32>
}

// -----

// OpenGL cannot hold the batch of the result. It leaves the split, and so the reshape, to the CPU.
// CHECK-LABEL: @fenced
// CHECK-NOT:   "CPU"
// CHECK:       "tfl.split"({{.*}}"GPU"
// CHECK-NEXT:  "tfl.reshape"({{.*}}"GPU"{{.*}} -> tensor<4x4x8xf32>
func.func @fenced(%x: tensor<1x4x4x8xf32>) -> tensor<4x4x8xf32> {
  %0 = "tfl.tanh"(%x) : (tensor<1x4x4x8xf32>) -> tensor<1x4x4x8xf32>
  %1 = "tfl.exp"(%0) : (tensor<1x4x4x8xf32>) -> tensor<1x4x4x8xf32>
  %2 = "tfl.squeeze"(%1) : (tensor<1x4x4x8xf32>) -> tensor<4x4x8xf32>
  return %2 : tensor<4x4x8xf32>
}

// -----

// The delegate would merge the two ops, and never write the first output.
// CHECK-LABEL: @output_that_is_read
// CHECK:       %[[ABS:.*]] = "tfl.abs"
// CHECK:       %[[COPY:.*]] = "tfl.reshape"(%[[ABS]],
// CHECK:       "tfl.neg"(%[[ABS]])
// CHECK:       return %[[COPY]],
func.func @output_that_is_read(%x: tensor<1x4xf32>) -> (tensor<1x4xf32>, tensor<1x4xf32>) {
  %0 = "tfl.abs"(%x) : (tensor<1x4xf32>) -> tensor<1x4xf32>
  %1 = "tfl.neg"(%0) : (tensor<1x4xf32>) -> tensor<1x4xf32>
  return %0, %1 : tensor<1x4xf32>, tensor<1x4xf32>
}

// -----

// Neither delegate has a multiplier for this filter.
// CHECK-LABEL:  @multiplier
// CHECK:        "tfl.conv_2d"{{.*}}"GPU"
// LITERT-LABEL: @multiplier
// LITERT-NOT:   "tfl.gather"
// LITERT:       "tfl.conv_2d"
func.func @multiplier(%x: tensor<1x2x2x2xf32>) -> tensor<1x2x2x4xf32> {
  %w = arith.constant dense<[[[[1., 2., 3., 4.]]]]> : tensor<1x1x1x4xf32>
  %b = arith.constant dense<0.5> : tensor<4xf32>
  %0 = "tfl.depthwise_conv_2d"(%x, %w, %b) {depth_multiplier = 2 : i32, dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, fused_activation_function = "NONE", padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32} : (tensor<1x2x2x2xf32>, tensor<1x1x1x4xf32>, tensor<4xf32>) -> tensor<1x2x2x4xf32>
  return %0 : tensor<1x2x2x4xf32>
}

// -----

// The delegate takes weights with one scale, so each unit's own scale is applied afterwards.
// CHECK-LABEL: @scale_for_each_unit
// CHECK-NOT:   "CPU"
// CHECK:       dense<[1.000000e+00, 5.000000e-01, 4.000000e+00]>
// CHECK:       "tfl.fully_connected"{{.*}}!quant.uniform<i8:f32, 5.000000e-01>
// CHECK:       tfl.mul{{.*}}"RELU"{{.*}}tac.device = "GPU"
func.func @scale_for_each_unit(%x: tensor<1x4xf32>) -> tensor<1x3xf32> {
  %w = "tfl.pseudo_qconst"() {qtype = tensor<3x4x!quant.uniform<i8:f32:0, {0.5,0.25,2.0}>>, value = dense<3> : tensor<3x4xi8>} : () -> tensor<3x4x!quant.uniform<i8:f32:0, {0.5,0.25,2.0}>>
  %none = "tfl.no_value"() {value} : () -> none
  %0 = "tfl.fully_connected"(%x, %w, %none) {fused_activation_function = "RELU", keep_num_dims = false, weights_format = "DEFAULT"} : (tensor<1x4xf32>, tensor<3x4x!quant.uniform<i8:f32:0, {0.5,0.25,2.0}>>, none) -> tensor<1x3xf32>
  return %0 : tensor<1x3xf32>
}

// -----

// At float16 this factor is an infinity, and zero times that is NaN.
// CHECK-LABEL: @vast_mask
// CHECK-NOT:   {{"CPU"|e\+09}}
// CHECK:       "tfl.softmax"{{.*}}tac.device = "GPU"{{.*}}finite_mask
func.func @vast_mask(%x: tensor<1x1x1x4xf32>, %padding: tensor<1x1x1x4xf32>) -> tensor<1x1x1x4xf32> {
  %vast = arith.constant dense<-1.0e9> : tensor<1x1x1x4xf32>
  %mask = tfl.mul %padding, %vast {fused_activation_function = "NONE"} : tensor<1x1x1x4xf32>
  %logits = tfl.add %x, %mask {fused_activation_function = "NONE"} : tensor<1x1x1x4xf32>
  %0 = "tfl.softmax"(%logits) {beta = 1.0 : f32} : (tensor<1x1x1x4xf32>) -> tensor<1x1x1x4xf32>
  return %0 : tensor<1x1x1x4xf32>
}
