// RUN: tac-opt-all-backends %s | tac-opt-all-backends | FileCheck %s

// CHECK-LABEL: @executor
// CHECK-NEXT: %0:2 = tf_executor.graph {
// CHECK-NEXT: %outputs:2, %control = tf_executor.island wraps "tf.Pair"() : () -> (i1, i2)
// CHECK-NEXT: %control_0 = tf_executor.island(%control) {
// CHECK-NEXT: tf_executor.yield
// CHECK-NEXT: }
// CHECK-NEXT: tf_executor.fetch %outputs#0, %outputs#1, %control_0 : i1, i2, !tf_executor.control
func.func @executor() {
  %0:2 = tf_executor.graph {
    %pair:3 = tf_executor.island wraps "tf.Pair"() : () -> (i1, i2) loc("pair")
    %done = tf_executor.island(%pair#2) {}
    tf_executor.fetch %pair#0, %pair#1, %done : i1, i2, !tf_executor.control
  }
  return
}
