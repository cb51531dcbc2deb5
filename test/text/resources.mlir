// RUN: tac-opt-all-backends %s | tac-opt-all-backends | FileCheck %s

// The bytes of a resource are not lost.
// CHECK: dense_resource<weights> : tensor<1xi8>
// CHECK: weights: "0x010000002A"
%0 = arith.constant dense_resource<weights> : tensor<1xi8>

{-#
  dialect_resources: {
    builtin: {
      weights: "0x010000002A"
    }
  }
#-}
