// RUN: tac-opt-all-backends %s -target=ethos-u55 -tac-convert='require-full=true' | FileCheck %s

// One function of each kind that Vela leaves to the CPU. Each ends whole, with these last ops.

!q = !quant.uniform<i8:f32, 0.0625>

// CHECK-LABEL: @wide_stride(
// CHECK: tfl.slice{{.*}}tensor<1x3x3x4x
// CHECK: tfl.concatenation{{.*}}tensor<1x3x3x16x
// CHECK: tfl.conv_2d{{.*}}"convolve_blocks{{.*}}tensor<1x2x2x1x
func.func @wide_stride(%a0: tensor<1x8x8x1x!q>) -> (tensor<1x2x2x1x!q>) {
  %0 = "tfl.pseudo_qconst"() {qtype = tensor<1x5x5x1x!q>, value = dense<1> : tensor<1x5x5x1xi8>} : () -> (tensor<1x5x5x1x!q>)
  %1 = "tfl.no_value"() {value} : () -> (none)
  %2 = "tfl.conv_2d"(%a0, %0, %1) {fused_activation_function = "NONE", padding = "SAME", stride_h = 4 : i32, stride_w = 4 : i32, dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32} : (tensor<1x8x8x1x!q>, tensor<1x5x5x1x!q>, none) -> (tensor<1x2x2x1x!q>)
  return %2 : tensor<1x2x2x1x!q>
}

// CHECK-LABEL: @wide_pool(
// CHECK: tfl.padv2{{.*}}tensor<1x41x41x16x
// CHECK: tfl.max_pool_2d{{.*}}"pad_before_window{{.*}}tensor<1x10x10x16x
func.func @wide_pool(%a0: tensor<1x40x40x16x!q>) -> (tensor<1x10x10x16x!q>) {
  %0 = "tfl.max_pool_2d"(%a0) {fused_activation_function = "NONE", padding = "SAME", stride_h = 4 : i32, stride_w = 4 : i32, filter_height = 5 : i32, filter_width = 5 : i32} : (tensor<1x40x40x16x!q>) -> (tensor<1x10x10x16x!q>)
  return %0 : tensor<1x10x10x16x!q>
}

// CHECK-LABEL: @wide_depthwise(
// CHECK: tfl.depthwise_conv_2d{{.*}}tensor<1x8x8x2x
// CHECK: tfl.strided_slice{{.*}}"subsample_after_window{{.*}}tensor<1x2x2x2x
func.func @wide_depthwise(%a0: tensor<1x8x8x2x!q>) -> (tensor<1x2x2x2x!q>) {
  %0 = "tfl.pseudo_qconst"() {qtype = tensor<1x4x4x2x!q>, value = dense<1> : tensor<1x4x4x2xi8>} : () -> (tensor<1x4x4x2x!q>)
  %1 = "tfl.no_value"() {value} : () -> (none)
  %2 = "tfl.depthwise_conv_2d"(%a0, %0, %1) {fused_activation_function = "NONE", padding = "SAME", stride_h = 4 : i32, stride_w = 4 : i32, dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, depth_multiplier = 1 : i32} : (tensor<1x8x8x2x!q>, tensor<1x4x4x2x!q>, none) -> (tensor<1x2x2x2x!q>)
  return %2 : tensor<1x2x2x2x!q>
}

// CHECK-LABEL: @pad_before_groups(
// CHECK: tfl.pad{{.*}}tensor<1x12x11x2x
// CHECK: tfl.slice{{.*}}"pad_then_crop{{.*}}tensor<1x11x11x2x
func.func @pad_before_groups(%a0: tensor<1x8x8x2x!q>) -> (tensor<1x2x2x2x!q>) {
  %0 = "tfl.pseudo_const"() {value = dense<[[0, 0], [1, 2], [1, 2], [0, 0]]> : tensor<4x2xi32>} : () -> (tensor<4x2xi32>)
  %1 = "tfl.pad"(%a0, %0) : (tensor<1x8x8x2x!q>, tensor<4x2xi32>) -> (tensor<1x11x11x2x!q>)
  %2 = "tfl.pseudo_qconst"() {qtype = tensor<2x7x7x1x!q>, value = dense<1> : tensor<2x7x7x1xi8>} : () -> (tensor<2x7x7x1x!q>)
  %3 = "tfl.no_value"() {value} : () -> (none)
  %4 = "tfl.conv_2d"(%1, %2, %3) {fused_activation_function = "NONE", padding = "VALID", stride_h = 4 : i32, stride_w = 4 : i32, dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32} : (tensor<1x11x11x2x!q>, tensor<2x7x7x1x!q>, none) -> (tensor<1x2x2x2x!q>)
  return %4 : tensor<1x2x2x2x!q>
}

// CHECK-LABEL: @transposed_stride(
// CHECK: tfl.slice{{.*}}tensor<1x2x2x3x
// CHECK: tfl.slice{{.*}}tensor<1x2x2x3x
// CHECK: tfl.concatenation{{.*}}"transpose_conv_by_phases{{.*}}tensor<1x2x6x3x
func.func @transposed_stride(%a0: tensor<1x2x2x1x!q>) -> (tensor<1x6x6x1x!q>) {
  %0 = "tfl.pseudo_const"() {value = dense<[1, 6, 6, 1]> : tensor<4xi32>} : () -> (tensor<4xi32>)
  %1 = "tfl.pseudo_qconst"() {qtype = tensor<1x3x3x1x!q>, value = dense<1> : tensor<1x3x3x1xi8>} : () -> (tensor<1x3x3x1x!q>)
  %2 = "tfl.no_value"() {value} : () -> (none)
  %3 = "tfl.transpose_conv"(%0, %1, %a0, %2) {fused_activation_function = "NONE", padding = "SAME", stride_h = 3 : i32, stride_w = 3 : i32} : (tensor<4xi32>, tensor<1x3x3x1x!q>, tensor<1x2x2x1x!q>, none) -> (tensor<1x6x6x1x!q>)
  return %3 : tensor<1x6x6x1x!q>
}

// CHECK-LABEL: @pixel_shuffle(
// CHECK: tfl.slice{{.*}}tensor<1x2x2x2x
// CHECK: tfl.slice{{.*}}tensor<1x2x2x2x
// CHECK: tfl.concatenation{{.*}}"depth_to_space_as_slices{{.*}}tensor<1x2x4x2x
func.func @pixel_shuffle(%a0: tensor<1x2x2x4x!q>) -> (tensor<1x4x4x1x!q>) {
  %0 = "tfl.depth_to_space"(%a0) {block_size = 2 : i32} : (tensor<1x2x2x4x!q>) -> (tensor<1x4x4x1x!q>)
  return %0 : tensor<1x4x4x1x!q>
}

// CHECK-LABEL: @pixel_unshuffle(
// CHECK: tfl.slice{{.*}}tensor<1x2x2x2x
// CHECK: tfl.slice{{.*}}tensor<1x2x2x2x
// CHECK: tfl.concatenation{{.*}}"space_to_depth_as_slices{{.*}}tensor<1x2x2x4x
func.func @pixel_unshuffle(%a0: tensor<1x4x4x1x!q>) -> (tensor<1x2x2x4x!q>) {
  %0 = "tfl.space_to_depth"(%a0) {block_size = 2 : i32} : (tensor<1x4x4x1x!q>) -> (tensor<1x2x2x4x!q>)
  return %0 : tensor<1x2x2x4x!q>
}

// CHECK-LABEL: @broadcast(
// CHECK: tfl.concatenation{{.*}}"pick_by_slices{{.*}}tensor<1x1x3x16x
func.func @broadcast(%a0: tensor<1x1x16x!q>) -> (tensor<1x3x16x!q>) {
  %0 = "tfl.pseudo_const"() {value = dense<[1, 3, 16]> : tensor<3xi32>} : () -> (tensor<3xi32>)
  %1 = "tfl.broadcast_to"(%a0, %0) : (tensor<1x1x16x!q>, tensor<3xi32>) -> (tensor<1x3x16x!q>)
  return %1 : tensor<1x3x16x!q>
}

// CHECK-LABEL: @channel_shuffle(
// CHECK: tfl.conv_2d{{.*}}"pick_channels_by_product{{.*}}tensor<1x1x4x4x
func.func @channel_shuffle(%a0: tensor<1x4x4x!q>) -> (tensor<1x4x4x!q>) {
  %0 = "tfl.pseudo_const"() {value = dense<[3, 1, 0, 2]> : tensor<4xi32>} : () -> (tensor<4xi32>)
  %1 = "tfl.gather"(%a0, %0) {axis = 2 : i32} : (tensor<1x4x4x!q>, tensor<4xi32>) -> (tensor<1x4x4x!q>)
  return %1 : tensor<1x4x4x!q>
}

// CHECK-LABEL: @bilinear(
// CHECK: tfl.mul{{.*}}tensor<1x2x6x16x
// CHECK: tfl.add{{.*}}tensor<1x2x6x16x
// CHECK: tfl.quantize{{.*}}"resize_by_blending{{.*}}tensor<1x2x6x16x
func.func @bilinear(%a0: tensor<1x2x2x16x!q>) -> (tensor<1x2x6x16x!q>) {
  %0 = "tfl.pseudo_const"() {value = dense<[2, 6]> : tensor<2xi32>} : () -> (tensor<2xi32>)
  %1 = "tfl.resize_bilinear"(%a0, %0) {align_corners = false} : (tensor<1x2x2x16x!q>, tensor<2xi32>) -> (tensor<1x2x6x16x!q>)
  return %1 : tensor<1x2x6x16x!q>
}

// CHECK-LABEL: @mean_of_channels(
// CHECK: tfl.mean{{.*}}"mean_within_one_image{{.*}}tensor<1x6x1x
func.func @mean_of_channels(%a0: tensor<1x2x3x4x!q>) -> (tensor<1x2x3x!q>) {
  %0 = "tfl.pseudo_const"() {value = dense<[3]> : tensor<1xi32>} : () -> (tensor<1xi32>)
  %1 = "tfl.mean"(%a0, %0) {keep_dims = false} : (tensor<1x2x3x4x!q>, tensor<1xi32>) -> (tensor<1x2x3x!q>)
  return %1 : tensor<1x2x3x!q>
}

// CHECK-LABEL: @long_transpose(
// CHECK: tfl.slice{{.*}}tensor<1x1x35000x2x
// CHECK: tfl.transpose{{.*}}tensor<1x2x35000x
// CHECK: tfl.concatenation{{.*}}"transpose_in_halves{{.*}}tensor<1x2x70000x
func.func @long_transpose(%a0: tensor<1x70000x2x!q>) -> (tensor<1x2x70000x!q>) {
  %0 = "tfl.pseudo_const"() {value = dense<[0, 2, 1]> : tensor<3xi32>} : () -> (tensor<3xi32>)
  %1 = "tfl.transpose"(%a0, %0) : (tensor<1x70000x2x!q>, tensor<3xi32>) -> (tensor<1x2x70000x!q>)
  return %1 : tensor<1x2x70000x!q>
}

// CHECK-LABEL: @inner_arg_max(
// CHECK: tfl.transpose{{.*}}tensor<1x1x3x5x
// CHECK: tfl.arg_max{{.*}}"arg_max_along_channels{{.*}}tensor<1x1x3x
func.func @inner_arg_max(%a0: tensor<1x5x3x!q>) -> (tensor<1x3xi32>) {
  %0 = "tfl.pseudo_const"() {value = dense<1> : tensor<i32>} : () -> (tensor<i32>)
  %1 = "tfl.arg_max"(%a0, %0) : (tensor<1x5x3x!q>, tensor<i32>) -> (tensor<1x3xi32>)
  return %1 : tensor<1x3xi32>
}

// CHECK-LABEL: @long_arg_max(
// CHECK: tfl.arg_max{{.*}}tensor<1x1x
// CHECK: tfl.mul{{.*}}tensor<1x1x
// CHECK: tfl.add{{.*}}"arg_max_in_two_steps{{.*}}tensor<1x1x
func.func @long_arg_max(%a0: tensor<1x1000x!q>) -> (tensor<1xi32>) {
  %0 = "tfl.pseudo_const"() {value = dense<1> : tensor<i32>} : () -> (tensor<i32>)
  %1 = "tfl.arg_max"(%a0, %0) : (tensor<1x1000x!q>, tensor<i32>) -> (tensor<1xi32>)
  return %1 : tensor<1xi32>
}

// CHECK-LABEL: @arg_max_of_floats(
// CHECK: tfl.arg_max{{.*}}"arg_max_before_dequantize{{.*}}tensor<1x
func.func @arg_max_of_floats(%a0: tensor<1x5x!q>) -> (tensor<1xi32>) {
  %0 = "tfl.dequantize"(%a0) : (tensor<1x5x!q>) -> (tensor<1x5xf32>)
  %1 = "tfl.pseudo_const"() {value = dense<1> : tensor<i32>} : () -> (tensor<i32>)
  %2 = "tfl.arg_max"(%0, %1) : (tensor<1x5xf32>, tensor<i32>) -> (tensor<1xi32>)
  return %2 : tensor<1xi32>
}

// CHECK-LABEL: @root_in_float(
// CHECK: tfl.conv_2d{{.*}}tensor<1x1x5x16x
// CHECK: tfl.minimum{{.*}}tensor<1x1x5x16x
// CHECK: tfl.conv_2d{{.*}}"island_as_table{{.*}}tensor<1x1x5x1x
func.func @root_in_float(%a0: tensor<1x5x!q>) -> (tensor<1x5x!q>) {
  %0 = "tfl.dequantize"(%a0) : (tensor<1x5x!q>) -> (tensor<1x5xf32>)
  %1 = "tfl.sqrt"(%0) : (tensor<1x5xf32>) -> (tensor<1x5xf32>)
  %2 = "tfl.quantize"(%1) {qtype = tensor<1x5x!q>} : (tensor<1x5xf32>) -> (tensor<1x5x!q>)
  return %2 : tensor<1x5x!q>
}

// CHECK-LABEL: @magnitude_in_float(
// CHECK: tfl.abs{{.*}}"island_with_quantized_kernel{{.*}}tensor<1x5x
func.func @magnitude_in_float(%a0: tensor<1x5x!q>) -> (tensor<1x5x!q>) {
  %0 = "tfl.dequantize"(%a0) : (tensor<1x5x!q>) -> (tensor<1x5xf32>)
  %1 = "tfl.abs"(%0) : (tensor<1x5xf32>) -> (tensor<1x5xf32>)
  %2 = "tfl.quantize"(%1) {qtype = tensor<1x5x!q>} : (tensor<1x5xf32>) -> (tensor<1x5x!q>)
  return %2 : tensor<1x5x!q>
}

// CHECK-LABEL: @bytes(
// CHECK: tfl.transpose{{.*}}tensor<1x5x
// CHECK: tfl.quantize{{.*}}"quantize_bytes{{.*}}tensor<1x5x
func.func @bytes(%a0: tensor<1x5xui8>) -> (tensor<1x5x!quant.uniform<i8:f32, 1.0:-128>>) {
  %0 = "tfl.cast"(%a0) : (tensor<1x5xui8>) -> (tensor<1x5xf32>)
  %1 = "tfl.quantize"(%0) {qtype = tensor<1x5x!quant.uniform<i8:f32, 1.0:-128>>} : (tensor<1x5xf32>) -> (tensor<1x5x!quant.uniform<i8:f32, 1.0:-128>>)
  return %1 : tensor<1x5x!quant.uniform<i8:f32, 1.0:-128>>
}

// CHECK-LABEL: @indices(
// CHECK: tfl.mul{{.*}}tensor<2x2x
// CHECK: tfl.add{{.*}}"join_integers_by_sums{{.*}}tensor<2x2x
func.func @indices(%a0: tensor<2x5x!q>) -> (tensor<2x2xi32>) {
  %0 = "tfl.pseudo_const"() {value = dense<1> : tensor<i32>} : () -> (tensor<i32>)
  %1 = "tfl.arg_max"(%a0, %0) : (tensor<2x5x!q>, tensor<i32>) -> (tensor<2xi32>)
  %2 = "tfl.pseudo_const"() {value = dense<[0, 1]> : tensor<2xi32>} : () -> (tensor<2xi32>)
  %3 = "tfl.pack"(%1, %2) {values_count = 2 : i32, axis = 1 : i32} : (tensor<2xi32>, tensor<2xi32>) -> (tensor<2x2xi32>)
  return %3 : tensor<2x2xi32>
}
