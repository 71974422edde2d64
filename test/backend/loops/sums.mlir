// RUN: enzyme-opt %s --loop-free-sums | FileCheck %s

// Nothing looks at the partial results of this sum, so its terms may be reordered.
// CHECK-LABEL: @plain(
// CHECK: arith.addf {{.*}} fastmath<reassoc,contract>
func.func @plain(%a: memref<?xf64>, %start: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %start) -> f64 {
    %x = memref.load %a[%i] : memref<?xf64>
    %next = arith.addf %sum, %x : f64
    scf.yield %next : f64
  }
  return %r : f64
}

// These partial results are stored, so the order stays.
// CHECK-LABEL: @prefix(
// CHECK-NOT: fastmath
func.func @prefix(%a: memref<?xf64>, %start: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %start) -> f64 {
    %x = memref.load %a[%i] : memref<?xf64>
    %next = arith.addf %sum, %x : f64
    memref.store %next, %a[%i] : memref<?xf64>
    scf.yield %next : f64
  }
  return %r : f64
}
