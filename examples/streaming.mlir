// A toy streaming model. Each run takes one frame of 8 features, and scores the last 3 frames.
// It remembers the earlier 2 in a variable, as streaming wake-word and speech models do.

!handle = tensor<!tf_type.resource>
!frame = tensor<1x8xf32>
!past = tensor<1x16xf32>
!window = tensor<1x24xf32>
!score = tensor<1x1xf32>

func.func @main(%frame: !frame {tf_saved_model.index_path = ["frame"]})
    -> (!score {tf_saved_model.index_path = ["score"]})
    attributes {tf_saved_model.exported_names = ["serving_default"]} {
  "tfl.call_once"() {session_init_function = "clear"} : () -> ()
  %memory = "tfl.var_handle"() {shared_name = "past_frames"} : () -> !handle
  %past = "tfl.read_variable"(%memory) : (!handle) -> !past
  %window = "tfl.concatenation"(%past, %frame) {axis = 1 : i32, fused_activation_function = "NONE"}
      : (!past, !frame) -> !window loc("window")

  %begin = arith.constant dense<[0, 8]> : tensor<2xi32>
  %size = arith.constant dense<[1, 16]> : tensor<2xi32>
  %newest = "tfl.slice"(%window, %begin, %size)
      : (!window, tensor<2xi32>, tensor<2xi32>) -> !past loc("newest")
  "tfl.assign_variable"(%memory, %newest) : (!handle, !past) -> ()

  %weights = arith.constant dense<0.125> : !window
  %bias = arith.constant dense<-2.0> : tensor<1xf32>
  %logit = "tfl.fully_connected"(%window, %weights, %bias) {
      fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"}
      : (!window, !window, tensor<1xf32>) -> !score loc("logit")
  %score = "tfl.logistic"(%logit) : (!score) -> !score loc("score")
  return %score : !score
}

func.func private @clear() {
  %memory = "tfl.var_handle"() {shared_name = "past_frames"} : () -> !handle
  %zeros = arith.constant dense<0.0> : !past
  "tfl.assign_variable"(%memory, %zeros) : (!handle, !past) -> ()
  return
}
