// RUN: tac-opt-all-backends %s | FileCheck %s

// CHECK: @builtin(si4, bf16, index, none, complex<f32>, tuple<i1, tuple<>>, vector<2xf16>, () -> (() -> ()))
func.func private @builtin(si4, bf16, index, none, complex<f32>, tuple <i1,tuple<>>, vector<2xf16>, () -> (() -> ()))

// CHECK: @tensors(tensor<f32>, tensor<0x4xf32>, tensor<1x?xi8>, tensor<*xi1>, tensor<2xf32, "layout">)
func.func private @tensors(tensor<f32>, tensor<0x4xf32>, tensor< 1 x ? x i8 >, tensor<*xi1>, tensor<2xf32,"layout">)

// CHECK: @whole_range_and_zero_are_implied(!quant.uniform<i8:f32, 5.000000e-01>)
func.func private @whole_range_and_zero_are_implied(!quant.uniform<i8<-128:127>:f32, 0.5:0>)

// CHECK: @per_axis(!quant.uniform<u8<1:255>:f32:0, {2.500000e-01:3,1.000000e+00}>)
func.func private @per_axis(!quant.uniform<u8<1:255>:f32:0, {0.25:3, 1.0}>)

// CHECK: @other_quantized(!quant.any<i8:f32>, !quant.calibrated<f32<-1.000000e+00:2.000000e+00>>)
func.func private @other_quantized(!quant.any<i8 : f32>, !quant.calibrated<f32<-1.0:2.0>>)

// CHECK: @foreign(tensor<!tf_type.resource<tensor<2xf32>>>, !tf_type.string, !t.map<a -> <b>>)
func.func private @foreign(tensor<!tf_type.resource<tensor<2xf32>>>, !tf_type<string>, !t.map<a -> <b>>)
