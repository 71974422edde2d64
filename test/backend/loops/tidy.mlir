// RUN: enzyme-opt %s --loop-tidy | FileCheck %s

// Work that is the same in every iteration moves out of the loop, unless it may trap: the loop may never run.
// CHECK: math.exp
// CHECK-NEXT: scf.for
// CHECK-NEXT: arith.remui
func.func @f(%a: memref<?xf64>, %x: f64, %n: index, %k: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %e = math.exp %x : f64
    %j = arith.remui %k, %n : index
    memref.store %e, %a[%j] : memref<?xf64>
  }
  return
}
