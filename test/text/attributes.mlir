// RUN: tac-opt-all-backends %s | FileCheck %s

// CHECK: "t.sorted"() {a, "b c" = 1 : i64, z = true}
"t.sorted"() {z = 1 : i1, "b c" = 1, a = unit} : () -> ()

// CHECK: "t.integers"() {a = -1 : i8, b = 255 : ui8, c = 16 : index, d = [1, 2 : i32]}
"t.integers"() {a = 255 : i8, b = 255 : ui8, c = 0x10 : index, d = [1 : i64, 2 : i32]} : () -> ()

// CHECK: "t.floats"() {a = 1.000000e-01 : f32, b = 0.69999999999999996 : f64, c = -0.000000e+00 : f16, d = 0x7F800000 : f32, e = 0x7FC00001 : f32, f = 0x4B800000 : f32}
"t.floats"() {a = 0.1 : f32, b = 0.7, c = -0.0 : f16, d = 1.0e39 : f32, e = 0x7FC00001 : f32, f = 16777216.0 : f32} : () -> ()

// CHECK: "t.strings"() {a = "\C3\A9\0A\22\\", b = "x" : i32, c = "x"}
"t.strings"() {a = "é\n\"\\", b = "x" : i32, c = "x" : none} : () -> ()

// CHECK: "t.symbols"() {a = @f::@"g h", b = @plain}
"t.symbols"() {a = @f::@"g h", b = @"plain"} : () -> ()

// CHECK: "t.arrays"() {a = array<i1: true, false>, b = array<i64>, c = array<f32: 5.000000e-01>}
"t.arrays"() {a = array<i1: true, false>, b = array<i64>, c = array<f32: 0.5>} : () -> ()

// CHECK: "t.splat"() {a = dense<7> : tensor<2xi8>, b = dense<[1, -1]> : tensor<2xi16>}
"t.splat"() {a = dense<[7, 7]> : tensor<2xi8>, b = dense<"0x0100FFFF"> : tensor<2xi16>} : () -> ()

// CHECK: "t.empty"() {a = dense<> : tensor<2x0xi32>, b = dense<3> : tensor<0xi32>}
"t.empty"() {a = dense<[[], []]> : tensor<2x0xi32>, b = dense<3> : tensor<0xi32>} : () -> ()

// CHECK: "t.others"() {a = dense<(1,-2)> : tensor<complex<i8>>, b = dense<["a>", "],"]> : tensor<2x!tf_type.string>}
"t.others"() {a = dense<(1, -2)> : tensor<complex<i8>>, b = dense<["a>", "],"]> : tensor<2x!tf_type.string>} : () -> ()

// CHECK: "t.sparse"() {a = sparse<[0, 2], [5, 6]> : tensor<4xi32>}
"t.sparse"() {a = sparse<[0,2],[5,6]> : tensor<4xi32>} : () -> ()

// CHECK: "t.one_index_twice"() {a = sparse<[0, 0], [5, 6]> : tensor<4xi32>, b = sparse<0, 5> : tensor<4xi32>}
"t.one_index_twice"() {a = sparse<[0,0],[5,6]> : tensor<4xi32>, b = sparse<[0,0],[5,5]> : tensor<4xi32>} : () -> ()

// CHECK: "t.foreign"() {a = #t.b<(x) -> "y>">, b = #t.name<1>, c = #t<two words>, d = #tfl<const_bytes : "0x6869">}
"t.foreign"() {a = #t.b<(x) -> "y>">, b = #t<name<1>>, c = #t<two words>, d = #tfl<const_bytes : "hi">} : () -> ()
