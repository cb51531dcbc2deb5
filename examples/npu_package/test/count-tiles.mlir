// RUN: tac-opt-all-backends %s -npu-count-tiles='warn-above=4' -verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @main(
// CHECK-SAME:      %[[ARG_0:[^:]+]]: tensor<4x16xf32>) -> tensor<4x16xf32> {
// CHECK-NEXT:    %[[RELU_0:[^ :]+]] = "tfl.relu"(%[[ARG_0]]) {npu.tiles = 8 : i32, tac.device = "NPU"} : (tensor<4x16xf32>) -> tensor<4x16xf32>
// CHECK-NEXT:    %[[TANH_0:[^ :]+]] = "tfl.tanh"(%[[RELU_0]]) {tac.device = "CPU"} : (tensor<4x16xf32>) -> tensor<4x16xf32>
// CHECK-NEXT:    return %[[TANH_0]] : tensor<4x16xf32>
// CHECK-NEXT:  }
func.func @main(%x: tensor<4x16xf32>) -> tensor<4x16xf32> {
  // expected-warning@below {{tfl.relu writes 8 tiles}}
  %0 = "tfl.relu"(%x) {tac.device = "NPU"} : (tensor<4x16xf32>) -> tensor<4x16xf32>
  %1 = "tfl.tanh"(%0) {tac.device = "CPU"} : (tensor<4x16xf32>) -> tensor<4x16xf32>
  return %1 : tensor<4x16xf32>
}
