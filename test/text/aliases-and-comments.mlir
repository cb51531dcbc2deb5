// RUN: tac-opt-all-backends %s | FileCheck %s

!row // A comment may stand between any two tokens.
  = tensor<2xi8>
!maker = () -> !row
#ones = dense<[1, // with a > and a " in it
               2]> : !row

// CHECK: %0 = "t.make"() {url = "a//b", value = dense<[1, 2]> : tensor<2xi8>} : () -> tensor<2xi8>
%made // here
  = "t.make" // and here
  () {value = #ones, url = "a//b"} : !maker

// CHECK: "t.use"(%0, %0) : (tensor<2xi8>, tensor<2xi8>) -> ()
"t.use"(%made, // %not_an_operand
        %made) : (!row, // )
                  !row) -> ()
