// RUN: enzyme-opt %s --loop-split --canonicalize | FileCheck %s --check-prefix=SPLIT
// RUN: enzyme-opt %s --loop-wavefronts --canonicalize | FileCheck %s --check-prefix=WAVE

// Only iteration k writes the cell that all of them read.
// SPLIT-LABEL: @crossing
// SPLIT: %[[BEFORE:.*]] = arith.minsi %arg1, %arg2
// SPLIT: scf.for %{{.*}} = %c0 to %[[BEFORE]]
// SPLIT: scf.for
// SPLIT: scf.for %{{.*}} to %arg1
func.func @crossing(%a: memref<?xf64>, %n: index, %k: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %j = %c0 to %n step %c1 {
    %pivot = memref.load %a[%k] : memref<?xf64>
    %x = memref.load %a[%j] : memref<?xf64>
    %y = arith.mulf %x, %pivot : f64
    memref.store %y, %a[%j] : memref<?xf64>
  }
  return
}

// Four rows share one loop. They need not lag, since each reads only the cell straight above.
// WAVE-LABEL: @sweep
// WAVE: scf.for {{.*}} step %c4
// WAVE: scf.for
// WAVE-COUNT-4: memref.store
// WAVE-NEXT: }
func.func @sweep(%u: memref<?x?xf64>, %n: index) {
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    %up = arith.subi %i, %c1 : index
    scf.for %j = %c1 to %n step %c1 {
      %back = arith.subi %j, %c1 : index
      %left = memref.load %u[%i, %back] : memref<?x?xf64>
      %above = memref.load %u[%up, %j] : memref<?x?xf64>
      %sum = arith.addf %left, %above : f64
      memref.store %sum, %u[%i, %j] : memref<?x?xf64>
    }
  }
  return
}
