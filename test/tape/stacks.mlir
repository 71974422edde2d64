// RUN: enzyme-opt %s --convert-enzyme-to-memref | FileCheck %s

// A stack that remains is lowered to stock MLIR: a header, and a buffer of bytes that grows as needed. Pushes and pops
// become calls of small generated functions. Both buffers are freed before the function returns.
// CHECK-LABEL: @f(
// CHECK: %[[HEADER:.*]] = memref.alloc() : memref<64xi8>
// CHECK: scf.for
// CHECK-NEXT: call @__enzyme_push_f64(%[[HEADER]], %arg0)
// CHECK: call @__enzyme_pop_f64(%[[HEADER]])
// CHECK: memref.dealloc %{{.*}} : memref<?xi8>
// CHECK-NEXT: memref.dealloc %[[HEADER]]

// CHECK-LABEL: func.func private @__enzyme_push_f64(
// CHECK: scf.if
// CHECK-NEXT: call @__enzyme_grow
!stack = !enzyme.Cache<f64>
func.func @f(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %stack = "enzyme.init"() : () -> !stack
  scf.for %i = %c0 to %n step %c1 {
    "enzyme.push"(%stack, %x) : (!stack, f64) -> ()
  }
  %top = "enzyme.pop"(%stack) : (!stack) -> f64
  return %top : f64
}
