// RUN: enzyme-opt %s --loop-hoist-assertions | FileCheck %s

// A test before the loop chooses between a copy without the assertion and the loop as it was.
// CHECK-LABEL: @bounds(
// CHECK: scf.if
// CHECK:   scf.for
// CHECK-NOT: cf.assert
// CHECK: } else {
// CHECK:   scf.for
// CHECK:     cf.assert
func.func @bounds(%a: memref<?xf64>, %x: f64, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = memref.dim %a, %c0 : memref<?xf64>
  scf.for %i = %c0 to %n step %c1 {
    %inside = arith.cmpi ult, %i, %size : index
    cf.assert %inside, "out of bounds"
    memref.store %x, %a[%i] : memref<?xf64>
  }
  return
}

// If the index comes from an array, a first pass finds the least and the greatest there.
// CHECK-LABEL: @indirect(
// CHECK: scf.for
// CHECK-NEXT: memref.load
// CHECK-NEXT: arith.minsi
// CHECK-NEXT: arith.maxsi
// CHECK: } else {
// CHECK: cf.assert
func.func @indirect(%a: memref<?xf64> {llvm.noalias}, %at: memref<?xindex> {llvm.noalias}, %x: f64, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = memref.dim %a, %c0 : memref<?xf64>
  scf.for %i = %c0 to %n step %c1 {
    %j = memref.load %at[%i] : memref<?xindex>
    %inside = arith.cmpi ult, %j, %size : index
    cf.assert %inside, "out of bounds"
    memref.store %x, %a[%j] : memref<?xf64>
  }
  return
}
