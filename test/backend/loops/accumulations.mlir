// RUN: enzyme-opt %s --loop-find-accumulations | FileCheck %s --check-prefix=FOUND
// RUN: enzyme-opt %s --loop-find-accumulations --loop-promote-accumulations --loop-expand-accumulations --canonicalize \
// RUN:   | FileCheck %s

// A load, an addition and a store become one op, which commutes with its kind. It is written as a marked atomic.
// FOUND-LABEL: @fixed_cell(
// FOUND: memref.atomic_rmw addf {{.*}} {enzyme.accumulation}
// FOUND-NOT: memref.store

// The loop does not move this cell, so it sums in a register and adds to memory once.
// CHECK-LABEL: @fixed_cell(
// CHECK: %[[TOTAL:.*]] = scf.for {{.*}} iter_args
// CHECK-NOT: memref.store
// CHECK: scf.yield
// CHECK: %[[OLD:.*]] = memref.load %arg1[%arg2]
// CHECK-NEXT: %[[NEW:.*]] = arith.addf %[[OLD]], %[[TOTAL]]
// CHECK-NEXT: memref.store %[[NEW]], %arg1[%arg2]
func.func @fixed_cell(%a: memref<?xf64> {llvm.noalias}, %b: memref<?xf64> {llvm.noalias}, %k: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %a[%i] : memref<?xf64>
    %old = memref.load %b[%k] : memref<?xf64>
    %new = arith.addf %old, %x : f64
    memref.store %new, %b[%k] : memref<?xf64>
  }
  return
}

// The threads of a parallel loop may meet in this cell, so the addition stays atomic.
// CHECK-LABEL: @really_atomic(
// CHECK: memref.atomic_rmw
func.func @really_atomic(%b: memref<?xf64> {llvm.noalias}, %x: f64, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.forall (%thread) in (%n) {
    scf.for %i = %c0 to %n step %c1 {
      %old = memref.atomic_rmw addf %x, %b[%i] : (f64, memref<?xf64>) -> f64
    }
  }
  return
}
