// RUN: tac-opt-all-backends %s -tac-sink-transposes | FileCheck %s

// A diamond, a pad and float16 weights all turn channels-last.
// CHECK-LABEL: @diamond
// CHECK-NOT: tfl.transpose
// CHECK: "tfl.logistic"(%arg0)
// CHECK: "tfl.dequantize"{{.*}} (tensor<1x1x2xf16>) -> tensor<1x1x2xf32>
// CHECK: dense<{{\[}}[0, 0], [1, 1], [0, 0], [0, 0]]>
// CHECK: %[[PAD:.*]] = "tfl.pad"
// CHECK-NEXT: return %[[PAD]]
func.func @diamond(%x: tensor<1x4x4x2xf32>) -> tensor<1x6x4x2xf32> {
  %first = arith.constant dense<[0, 3, 1, 2]> : tensor<4xi32>
  %last = arith.constant dense<[0, 2, 3, 1]> : tensor<4xi32>
  %edges = arith.constant dense<[[0, 0], [0, 0], [1, 1], [0, 0]]> : tensor<4x2xi32>
  %half = arith.constant dense<[[[1.0]], [[2.0]]]> : tensor<2x1x1xf16>
  %bias = "tfl.dequantize"(%half) : (tensor<2x1x1xf16>) -> tensor<2x1x1xf32>
  %0 = "tfl.transpose"(%x, %first) : (tensor<1x4x4x2xf32>, tensor<4xi32>) -> tensor<1x2x4x4xf32>
  %1 = "tfl.logistic"(%0) : (tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32>
  %2 = tfl.mul %0, %1 {fused_activation_function = "NONE"} : tensor<1x2x4x4xf32>
  %3 = tfl.add(%2, %bias) {fused_activation_function = "NONE"} : (tensor<1x2x4x4xf32>, tensor<2x1x1xf32>) -> tensor<1x2x4x4xf32>
  %4 = "tfl.pad"(%3, %edges) : (tensor<1x2x4x4xf32>, tensor<4x2xi32>) -> tensor<1x2x6x4xf32>
  %5 = "tfl.transpose"(%4, %last) : (tensor<1x2x6x4xf32>, tensor<4xi32>) -> tensor<1x6x4x2xf32>
  return %5 : tensor<1x6x4x2xf32>
}

// A transpose that must stay goes where the tensor is smallest.
// CHECK-LABEL: @smallest
// CHECK: "tfl.slice"(%arg0
// CHECK: "tfl.transpose"{{.*}} (tensor<8x2xf32>, tensor<2xi32>) -> tensor<2x8xf32>
func.func @smallest(%x: tensor<8x6xf32>) -> tensor<2x8xf32> {
  %swap = arith.constant dense<[1, 0]> : tensor<2xi32>
  %size = arith.constant dense<[2, 8]> : tensor<2xi32>
  %0 = "tfl.transpose"(%x, %swap) : (tensor<8x6xf32>, tensor<2xi32>) -> tensor<6x8xf32>
  %1 = "tfl.slice"(%0, %swap, %size) : (tensor<6x8xf32>, tensor<2xi32>, tensor<2xi32>) -> tensor<2x8xf32>
  return %1 : tensor<2x8xf32>
}

// CHECK-LABEL: @only_ones
// CHECK-NOT: tfl.transpose
// CHECK: "tfl.reshape"(%arg0
func.func @only_ones(%x: tensor<1x6xf32>) -> tensor<6x1xf32> {
  %swap = arith.constant dense<[1, 0]> : tensor<2xi32>
  %0 = "tfl.transpose"(%x, %swap) : (tensor<1x6xf32>, tensor<2xi32>) -> tensor<6x1xf32>
  return %0 : tensor<6x1xf32>
}

// A pinned op keeps its layout, and a softmax its last axis.
// CHECK-LABEL: @held
// CHECK: "tfl.abs"{{.*}} -> tensor<3x2xf32>
// CHECK: "tfl.softmax"{{.*}} -> tensor<3x2xf32>
func.func @held(%x: tensor<2x3xf32>, %y: tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<2x3xf32>) {
  %swap = arith.constant dense<[1, 0]> : tensor<2xi32>
  %0 = "tfl.transpose"(%x, %swap) : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<3x2xf32>
  %1 = "tfl.abs"(%0) {tac.pin = "CPU"} : (tensor<3x2xf32>) -> tensor<3x2xf32>
  %2 = "tfl.transpose"(%1, %swap) : (tensor<3x2xf32>, tensor<2xi32>) -> tensor<2x3xf32>
  %3 = "tfl.transpose"(%y, %swap) : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<3x2xf32>
  %4 = "tfl.softmax"(%3) {beta = 1.0 : f32} : (tensor<3x2xf32>) -> tensor<3x2xf32>
  %5 = "tfl.transpose"(%4, %swap) : (tensor<3x2xf32>, tensor<2xi32>) -> tensor<2x3xf32>
  return %2, %5 : tensor<2x3xf32>, tensor<2x3xf32>
}

// Only a run decides this shape, so the size of 1 cannot be relied on.
// CHECK-LABEL: @overstated
// CHECK: tfl.transpose
func.func @overstated(%x: tensor<6xf32>, %shape: tensor<2xi32>) -> tensor<6x1xf32> {
  %swap = arith.constant dense<[1, 0]> : tensor<2xi32>
  %0 = "tfl.reshape"(%x, %shape) : (tensor<6xf32>, tensor<2xi32>) -> tensor<1x6xf32>
  %1 = "tfl.transpose"(%0, %swap) : (tensor<1x6xf32>, tensor<2xi32>) -> tensor<6x1xf32>
  return %1 : tensor<6x1xf32>
}
