// RUN: tac-opt-all-backends %s -tac-lower='lowerings=skip_int64_cast,narrow_cast_from_float,arg_max_as_int32,narrow_parameters,narrow_classes,narrow_int64,integer_squared_difference,integer_cumsum' | FileCheck %s

!i32 = tensor<3xi32>
!i64 = tensor<3xi64>
!f32 = tensor<3xf32>

// CHECK-LABEL: @positions_are_small
// CHECK-NOT: i64
// CHECK: return
func.func @positions_are_small(%x: tensor<3x9xf32>) -> !f32 {
  %axis = arith.constant dense<1> : tensor<i64>
  %step = arith.constant dense<1000> : !i64
  %0 = "tfl.arg_max"(%x, %axis) : (tensor<3x9xf32>, tensor<i64>) -> !i64
  %1 = tfl.mul %0, %step {fused_activation_function = "NONE"} : !i64
  %2 = "tfl.cast"(%1) : (!i64) -> !f32
  return %2 : !f32
}

// CHECK-LABEL: @sum_may_overflow
// CHECK: tfl.add {{.*}} : tensor<3xi64>
func.func @sum_may_overflow(%x: !i32) -> !f32 {
  %0 = "tfl.cast"(%x) : (!i32) -> !i64
  %1 = tfl.add %0, %0 {fused_activation_function = "NONE"} : !i64
  %2 = "tfl.cast"(%1) : (!i64) -> !f32
  return %2 : !f32
}

// CHECK-LABEL: @only_the_low_bits_are_used
// CHECK-NEXT: %0 = tfl.add %arg0, %arg0
// CHECK-NEXT: return %0
func.func @only_the_low_bits_are_used(%x: !i32) -> !i32 {
  %0 = "tfl.cast"(%x) : (!i32) -> !i64
  %1 = tfl.add %0, %0 {fused_activation_function = "NONE"} : !i64
  %2 = "tfl.cast"(%1) : (!i64) -> !i32
  return %2 : !i32
}

// CHECK-LABEL: @long_constant
// CHECK: tfl.add({{.*}} -> tensor<3xi64>
func.func @long_constant(%x: !i64) -> !i32 {
  %long = arith.constant dense<16777217> : tensor<i64>
  %0 = "tfl.add"(%x, %long) {fused_activation_function = "NONE"} : (!i64, tensor<i64>) -> !i64
  %1 = "tfl.cast"(%0) : (!i64) -> !i32
  return %1 : !i32
}

// CHECK-LABEL: @paddings
// CHECK-NEXT: dense<1> : tensor<1x2xi32>
func.func @paddings(%x: tensor<1xf32>) -> !f32 {
  %paddings = arith.constant dense<1> : tensor<1x2xi64>
  %0 = "tfl.pad"(%x, %paddings) : (tensor<1xf32>, tensor<1x2xi64>) -> !f32
  return %0 : !f32
}

// CHECK-LABEL: @order_depends_on_the_high_bits
// CHECK-NEXT: "tfl.maximum"(%arg0, %arg1)
func.func @order_depends_on_the_high_bits(%x: !i64, %y: !i64) -> !i32 {
  %0 = "tfl.maximum"(%x, %y) : (!i64, !i64) -> !i64
  %1 = "tfl.cast"(%0) : (!i64) -> !i32
  return %1 : !i32
}

// CHECK-LABEL: @from_float
// CHECK-NEXT: "tfl.cast"(%arg0) : (tensor<3xf32>) -> tensor<3xi64>
// CHECK: "tfl.relu6"
// CHECK-NEXT: "tfl.cast"({{.*}}) -> tensor<3xi32>
// CHECK-NEXT: "tfl.cast"({{.*}}) -> tensor<3xf32>
func.func @from_float(%x: !f32) -> !f32 {
  %0 = "tfl.cast"(%x) : (!f32) -> !i64
  %1 = "tfl.cast"(%0) : (!i64) -> !f32
  %2 = "tfl.relu6"(%1) : (!f32) -> !f32
  %3 = "tfl.cast"(%2) : (!f32) -> !i64
  %4 = "tfl.cast"(%3) : (!i64) -> !f32
  return %4 : !f32
}

// CHECK-LABEL: @one_hot
// CHECK: "tfl.one_hot"(%arg0,
// CHECK-NEXT: "tfl.one_hot"(%arg1,
func.func @one_hot(%small: !i32, %any: !i64, %value: tensor<f32>) -> (tensor<3x2xf32>, tensor<3x2xf32>) {
  %depth = arith.constant dense<2> : tensor<i32>
  %0 = "tfl.cast"(%small) : (!i32) -> !i64
  %1 = "tfl.one_hot"(%0, %depth, %value, %value) {axis = -1 : i32} : (!i64, tensor<i32>, tensor<f32>, tensor<f32>) -> tensor<3x2xf32>
  %2 = "tfl.one_hot"(%any, %depth, %value, %value) {axis = -1 : i32} : (!i64, tensor<i32>, tensor<f32>, tensor<f32>) -> tensor<3x2xf32>
  return %1, %2 : tensor<3x2xf32>, tensor<3x2xf32>
}

// CHECK-LABEL: @squared_difference
// CHECK-NEXT: %0 = tfl.sub %arg0, %arg1
// CHECK-NEXT: tfl.mul %0, %0
func.func @squared_difference(%x: !i32, %y: !i32) -> !i32 {
  %0 = tfl.squared_difference %x, %y : !i32
  return %0 : !i32
}

// CHECK-LABEL: @cumsum
// CHECK-COUNT-2: tfl.add
// CHECK-NEXT: "tfl.reshape"
func.func @cumsum(%x: !i32) -> !i32 {
  %axis = arith.constant dense<0> : tensor<i32>
  %0 = "tfl.cumsum"(%x, %axis) : (!i32, tensor<i32>) -> !i32
  return %0 : !i32
}
