// RUN: tac-opt-all-backends %s -tfrt-test-cost-analysis -verify-diagnostics

func.func @each_way_to_point(%x: tensor<3xf32>) {
  "tf.A"() : () -> () // expected-remark {{Cost: 1}}
  // expected-remark@+1 {{Cost: 4}}
  "tf.B"(%x) : (tensor<3xf32>) -> ()
  "tf.C"(%x, %x) : (tensor<3xf32>, tensor<3xf32>) -> ()
  // expected-remark@-1 {{Cost: 7}}
  "tf.D"() : () -> ()
  // expected-remark@above {{Cost: 1}}
  // expected-remark-re@below {{Cost: {{[0-9]$}}}}
  return
}
