// RUN: enzyme-opt %s --loop-recompute-long | FileCheck %s

// CHECK-LABEL: @exponentials
// CHECK: %[[SHORT:.*]] = arith.cmpi sle, %arg1, %c524288
// CHECK: scf.if %[[SHORT]] {
// CHECK-NEXT: memref.store
// CHECK: scf.for %[[I:.*]] = %c0
// CHECK-NEXT: scf.if %[[SHORT]] -> (f64)
// CHECK: } else {
// CHECK-NEXT: memref.load %arg0[%[[I]]]
// CHECK-NEXT: math.exp
func.func @exponentials(%x: memref<?xf64> {llvm.noalias}, %n: index, %y: memref<?xf64> {llvm.noalias}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %tape = memref.alloc(%n) : memref<?xf64>
  scf.for %i = %c0 to %n step %c1 {
    %v = memref.load %x[%i] : memref<?xf64>
    %e = math.exp %v : f64
    memref.store %e, %tape[%i] : memref<?xf64>
  }
  scf.for %i = %c0 to %n step %c1 {
    %e = memref.load %tape[%i] : memref<?xf64>
    memref.store %e, %y[%i] : memref<?xf64>
  }
  memref.dealloc %tape : memref<?xf64>
  return
}

// Here the second loop may change %x.
// CHECK-LABEL: @overwritten
// CHECK-NOT: scf.if
func.func @overwritten(%x: memref<?xf64>, %n: index, %y: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %tape = memref.alloc(%n) : memref<?xf64>
  scf.for %i = %c0 to %n step %c1 {
    %v = memref.load %x[%i] : memref<?xf64>
    %e = math.exp %v : f64
    memref.store %e, %tape[%i] : memref<?xf64>
  }
  scf.for %i = %c0 to %n step %c1 {
    %e = memref.load %tape[%i] : memref<?xf64>
    memref.store %e, %y[%i] : memref<?xf64>
  }
  memref.dealloc %tape : memref<?xf64>
  return
}
