// RUN: enzyme-opt %s --loop-unroll-short --canonicalize | FileCheck %s

// For three trips, the cells of %x are loaded once, and the inner loop is gone.
// CHECK-LABEL: @rows
// CHECK: arith.cmpi eq, %{{.*}}, %c3
// CHECK-COUNT-3: memref.load %arg1
// CHECK-NEXT: scf.for
// CHECK-NOT: scf.for
// CHECK: } else {
func.func @rows(%a: memref<?x?xf64>, %x: memref<?xf64>, %m: index, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f64
  %r = scf.for %i = %c0 to %m step %c1 iter_args(%p = %one) -> f64 {
    %dot = scf.for %j = %c0 to %n step %c1 iter_args(%s = %one) -> f64 {
      %u = memref.load %a[%j, %i] : memref<?x?xf64>
      %v = memref.load %x[%j] : memref<?xf64>
      %t = math.fma %u, %v, %s : f64
      scf.yield %t : f64
    }
    %q = arith.mulf %p, %dot : f64
    scf.yield %q : f64
  }
  return %r : f64
}
