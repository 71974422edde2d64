// RUN: enzyme-opt %s --loop-interleave | FileCheck %s

// Every lane is reached through an array of indices, so the lanes of a cell go side by side, padded to a power of two.
// CHECK-LABEL: @scattered
// CHECK: %[[B:.*]] = memref.alloc(%{{.*}}) : memref<?x4xf64>
// CHECK: %[[AT:.*]] = memref.load
// CHECK: memref.store %{{.*}}, %[[B]][%[[AT]], %c0]
// CHECK: memref.load %[[B]][%c1, %c2]
func.func @scattered(%to: memref<?xindex>, %n: index, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %b = memref.alloc(%n) : memref<3x?xf64>
  scf.for %e = %c0 to %n step %c1 {
    %at = memref.load %to[%e] : memref<?xindex>
    memref.store %x, %b[%c0, %at] : memref<3x?xf64>
    memref.store %x, %b[%c1, %at] : memref<3x?xf64>
    memref.store %x, %b[%c2, %at] : memref<3x?xf64>
  }
  %y = memref.load %b[%c2, %c1] : memref<3x?xf64>
  memref.dealloc %b : memref<3x?xf64>
  return %y : f64
}

// The caller would see the new layout.
// CHECK-LABEL: @returned
// CHECK: memref.alloc(%{{.*}}) : memref<2x?xf64>
func.func @returned(%to: memref<?xindex>, %n: index, %x: f64) -> memref<2x?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %b = memref.alloc(%n) : memref<2x?xf64>
  scf.for %e = %c0 to %n step %c1 {
    %at = memref.load %to[%e] : memref<?xindex>
    memref.store %x, %b[%c0, %at] : memref<2x?xf64>
    memref.store %x, %b[%c1, %at] : memref<2x?xf64>
  }
  return %b : memref<2x?xf64>
}
