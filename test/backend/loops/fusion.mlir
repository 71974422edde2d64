// RUN: enzyme-opt %s --loop-fuse | FileCheck %s

// Two passes of a time step become one, and the second takes b[i] from a register.
// CHECK: scf.for
// CHECK-NEXT: scf.for
// CHECK-NEXT: memref.load %arg0
// CHECK-NEXT: %[[SQUARE:.*]] = arith.mulf
// CHECK-NEXT: memref.store %[[SQUARE]], %arg1
// CHECK-NEXT: arith.negf %[[SQUARE]]
// CHECK-NOT: scf.for
func.func @f(%a: memref<?xf64> {llvm.noalias}, %b: memref<?xf64> {llvm.noalias}, %n: index, %steps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %t = %c0 to %steps step %c1 {
    scf.for %i = %c0 to %n step %c1 {
      %x = memref.load %a[%i] : memref<?xf64>
      %y = arith.mulf %x, %x : f64
      memref.store %y, %b[%i] : memref<?xf64>
    }
    scf.for %i = %c0 to %n step %c1 {
      %y = memref.load %b[%i] : memref<?xf64>
      %z = arith.negf %y : f64
      memref.store %z, %a[%i] : memref<?xf64>
    }
  }
  return
}
