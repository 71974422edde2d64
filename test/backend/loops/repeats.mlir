// RUN: enzyme-opt %s --loop-drop-repeats --canonicalize | FileCheck %s

// Every row of this tape is the same, so one row is kept.
// CHECK: %[[TAPE:.*]] = memref.alloc(%arg2) : memref<?xf64>
// CHECK: scf.for %[[J:.*]] = %c0 to %arg2
// CHECK-NOT: scf.for
// CHECK:   memref.store %{{.*}}, %[[TAPE]][%[[J]]]
// CHECK: memref.load %[[TAPE]][%arg4]
func.func @f(%state: memref<?xf64>, %rows: index, %columns: index, %row: index, %column: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %tape = memref.alloc(%rows, %columns) : memref<?x?xf64>
  scf.for %r = %c0 to %rows step %c1 {
    scf.for %j = %c0 to %columns step %c1 {
      %x = memref.load %state[%j] : memref<?xf64>
      memref.store %x, %tape[%r, %j] : memref<?x?xf64>
    }
  }
  %y = memref.load %tape[%row, %column] : memref<?x?xf64>
  memref.dealloc %tape : memref<?x?xf64>
  return %y : f64
}
