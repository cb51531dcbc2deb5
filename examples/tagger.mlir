// A small sound tagger, with the kinds of op that keep converted models off a GPU.

!image = tensor<1x128x64x32xf32>
!shuffled = tensor<1x128x64x4x8xf32>

func.func @main(%spectrogram: tensor<1x128x64xf32>) -> tensor<1x4xf32>
    attributes {tf.entry_function = {inputs = "spectrogram", outputs = "scores"}} {
  // EXPAND_DIMS is never accepted.
  %last = arith.constant dense<-1> : tensor<i32>
  %image = "tfl.expand_dims"(%spectrogram, %last)
      : (tensor<1x128x64xf32>, tensor<i32>) -> tensor<1x128x64x1xf32> loc("add_channel")

  %w0 = arith.constant dense<0.125> : tensor<32x3x3x1xf32>
  %bias = arith.constant dense<[
      0.1, -0.2, 0.3, 0.0, -0.1, 0.2, 0.4, -0.3, 0.5, 0.1, -0.4, 0.2, 0.0, 0.3, -0.5, 0.1,
      -0.3, 0.4, 0.1, 0.2, -0.2, 0.0, 0.6, -0.1, 0.3, 0.2, -0.6, 0.1, 0.4, -0.4, 0.0, 0.5]>
      : tensor<32xf32>
  %stem = "tfl.conv_2d"(%image, %w0, %bias) {
      padding = "SAME", fused_activation_function = "RELU",
      stride_h = 1 : i32, stride_w = 1 : i32, dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32}
      : (tensor<1x128x64x1xf32>, tensor<32x3x3x1xf32>, tensor<32xf32>) -> !image loc("stem")

  // A channel shuffle passes through rank 5.
  %groups = arith.constant dense<[1, 128, 64, 8, 4]> : tensor<5xi32>
  %grouped = "tfl.reshape"(%stem, %groups)
      : (!image, tensor<5xi32>) -> tensor<1x128x64x8x4xf32> loc("shuffle/split")
  %swap = arith.constant dense<[0, 1, 2, 4, 3]> : tensor<5xi32>
  %swapped = "tfl.transpose"(%grouped, %swap)
      : (tensor<1x128x64x8x4xf32>, tensor<5xi32>) -> !shuffled loc("shuffle/swap")
  %flat = arith.constant dense<[1, 128, 64, 32]> : tensor<4xi32>
  %mixed = "tfl.reshape"(%swapped, %flat) : (!shuffled, tensor<4xi32>) -> !image loc("shuffle/merge")

  %w1 = arith.constant dense<0.0078125> : tensor<32x3x3x32xf32>
  %body = "tfl.conv_2d"(%mixed, %w1, %bias) {
      padding = "SAME", fused_activation_function = "RELU",
      stride_h = 1 : i32, stride_w = 1 : i32, dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32}
      : (!image, tensor<32x3x3x32xf32>, tensor<32xf32>) -> !image loc("body")
  %sum = tfl.add %body, %mixed {fused_activation_function = "NONE"} : !image loc("residual")

  // sum[:, -1, 0, :4], whose masks are not accepted.
  %begin = arith.constant dense<[0, -1, 0, 0]> : tensor<4xi32>
  %end = arith.constant dense<[0, 0, 1, 4]> : tensor<4xi32>
  %step = arith.constant dense<1> : tensor<4xi32>
  %logits = "tfl.strided_slice"(%sum, %begin, %end, %step) {
      begin_mask = 1 : i32, end_mask = 1 : i32, shrink_axis_mask = 6 : i32,
      ellipsis_mask = 0 : i32, new_axis_mask = 0 : i32, offset = false}
      : (!image, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>) -> tensor<1x4xf32> loc("last_frame")

  // Nor is LOG_SOFTMAX.
  %scores = "tfl.log_softmax"(%logits) : (tensor<1x4xf32>) -> tensor<1x4xf32> loc("scores")
  return %scores : tensor<1x4xf32>
}
