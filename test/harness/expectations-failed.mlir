// RUN: not tac-opt-all-backends %s -split-input-file -tfrt-test-cost-analysis -verify-diagnostics 2> %t
// RUN: FileCheck %s < %t

func.func @unexpected() {
  // CHECK: .mlir:6:3: error: unexpected remark: Cost: 1
  return
}

// -----
// CHECK: .mlir:11:4: error: expected warning "never" was not produced
// expected-warning {{never}}

// -----
func.func @wrong_severity() {
  // CHECK: error: 'remark' diagnostic emitted when expecting a 'error'
  return // expected-error {{Cost: 1}}
}

// -----
func.func @plain_text_is_no_pattern() {
  // CHECK: error: expected remark "Cost: ." was not produced
  return // expected-remark {{Cost: .}}
}

// -----
// CHECK: error: invalid regex
// expected-error-re {{a{{(}}}}
