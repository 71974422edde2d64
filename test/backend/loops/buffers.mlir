// RUN: enzyme-opt %s --loop-hoist-allocations | FileCheck %s

// The iterations share one buffer of a fixed size. One whose size changes stays in the loop.
// CHECK: %[[FIXED:.*]] = memref.alloc() : memref<8xf64>
// CHECK-NEXT: scf.for
// CHECK-NEXT:   %[[GROWING:.*]] = memref.alloc(
// CHECK:        memref.dealloc %[[GROWING]]
// CHECK-NEXT: }
// CHECK-NEXT: memref.dealloc %[[FIXED]]
func.func @f(%x: f64, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    %fixed = memref.alloc() : memref<8xf64>
    %growing = memref.alloc(%i) : memref<?xf64>
    memref.store %x, %fixed[%c0] : memref<8xf64>
    memref.store %x, %growing[%c0] : memref<?xf64>
    memref.dealloc %fixed : memref<8xf64>
    memref.dealloc %growing : memref<?xf64>
  }
  return
}
