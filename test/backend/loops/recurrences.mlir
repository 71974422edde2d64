// RUN: enzyme-opt %s --loop-precompute --canonicalize | FileCheck %s

// The product must be taken in order, but its cosines need not wait for it. They are computed in vectors, for 128
// iterations at a time, and the recurrence reads them from a table.
// CHECK: memref.alloc() {{.*}} memref<128xf64>
// CHECK: scf.for {{.*}} step %c128
// CHECK:   math.cos {{.*}} : vector<
// CHECK:   call @loop(
// CHECK: func.func private @loop(
// CHECK-NOT: math.cos
// CHECK:   arith.mulf
func.func @f(%tape: memref<?xf64>, %seed: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%adjoint = %seed) -> f64 {
    %x = memref.load %tape[%i] : memref<?xf64>
    %slope = math.cos %x : f64
    %next = arith.mulf %adjoint, %slope : f64
    scf.yield %next : f64
  }
  return %r : f64
}
