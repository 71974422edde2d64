// RUN: enzyme-opt %s --loop-lower-to-scf --loop-normalise | FileCheck %s

// Every later step sees one form of loop: an scf.for over an index, by one.
// CHECK-LABEL: @stride(
// CHECK: %[[ONE:.*]] = arith.constant 1 : index
// CHECK: %[[TRIPS:.*]] = arith.ceildivui
// CHECK: scf.for %[[K:.*]] = %c0 to %[[TRIPS]] step %[[ONE]]
// CHECK:   %[[I:.*]] = arith.muli %[[K]], %c3
// CHECK:   memref.store %{{.*}}[%[[I]]]
func.func @stride(%a: memref<?xf64>, %x: f64, %n: index) {
  affine.for %i = 0 to %n step 3 {
    affine.store %x, %a[%i] : memref<?xf64>
  }
  return
}

// A second counter is computed from the first, so the loop no longer carries it.
// CHECK-LABEL: @second_counter(
// CHECK: scf.for %[[I:.*]] = %c0 to %{{.*}} step %c1 {
// CHECK-NEXT: arith.muli %[[I]], %c2
func.func @second_counter(%a: memref<?xf64>, %x: f64, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%j = %c0) -> index {
    memref.store %x, %a[%j] : memref<?xf64>
    %next = arith.addi %j, %c2 : index
    scf.yield %next : index
  }
  return
}

// A parallel loop keeps its promise as a mark.
// CHECK-LABEL: @parallel(
// CHECK: scf.for
// CHECK: } {enzyme.parallel}
func.func @parallel(%a: memref<?xf64>, %x: f64, %n: index) {
  scf.forall (%i) in (%n) {
    memref.store %x, %a[%i] : memref<?xf64>
  }
  return
}
