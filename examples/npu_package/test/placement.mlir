// RUN: tac-opt-all-backends %s -target=npu -tac-plan='remarks=true' -split-input-file -verify-diagnostics

// The square is lowered so that the NPU can take it. It has no tanh.
func.func @main(%x: tensor<4x16xf32>) -> tensor<4x16xf32> {
  // expected-remark@below {{tfl.mul on NPU, cost 3: NPU accepts it, after square_as_mul}}
  %0 = "tfl.square"(%x) : (tensor<4x16xf32>) -> tensor<4x16xf32>
  // expected-remark@below {{tfl.relu on NPU, cost 3: NPU accepts it}}
  %1 = "tfl.relu"(%0) : (tensor<4x16xf32>) -> tensor<4x16xf32>
  // expected-remark@below {{tfl.tanh on CPU, cost 17: NPU has no such op}}
  %2 = "tfl.tanh"(%1) : (tensor<4x16xf32>) -> tensor<4x16xf32>
  return %2 : tensor<4x16xf32>
}

// -----

// Twelve channels do not fill whole tiles.
func.func @main(%x: tensor<4x12xf32>) -> tensor<4x12xf32> {
  // expected-remark@below {{tfl.relu on CPU, cost 13: it has 12 channels, not a multiple of 8}}
  %0 = "tfl.relu"(%x) : (tensor<4x12xf32>) -> tensor<4x12xf32>
  return %0 : tensor<4x12xf32>
}
