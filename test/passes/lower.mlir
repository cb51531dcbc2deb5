// RUN: tac-opt-all-backends %s -verify-diagnostics -tac-lower='lowerings=sub_as_add,pack_as_concatenation remarks' | FileCheck %s

func.func @main(%f: tensor<2xf32>, %n: tensor<2xi32>) -> (tensor<2xf32>, tensor<2xi32>) {
  // CHECK: tfl.add
  %0 = tfl.sub %f, %f {fused_activation_function = "NONE"} : tensor<2xf32>
  // CHECK: tfl.sub
  // expected-remark@+1 {{sub_as_add declined: only float32}}
  %1 = tfl.sub %n, %n {fused_activation_function = "NONE"} : tensor<2xi32>
  return %0, %1 : tensor<2xf32>, tensor<2xi32>
}
