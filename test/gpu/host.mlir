// RUN: enzyme-opt %s --gpu-to-host | FileCheck %s --implicit-check-not=gpu.
// RUN: enzyme-opt %s --gpu-to-host="order=shuffled seed=3" | FileCheck %s --check-prefix=SHUFFLED
// RUN: not enzyme-opt %s --gpu-to-host=order=random 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// The loop over the steps moves outside the loops over the threads, and %right waits in an array between them.
// CHECK-LABEL: func.func @rotate
// CHECK:         scf.parallel (%[[BLOCK:.*]]) =
// CHECK:           %[[RING:.*]] = memref.alloc() : memref<8xf64>
// CHECK:           %[[KEPT:.*]] = memref.alloc() : memref<8xf64>
// CHECK:           scf.for
// CHECK-NEXT:        scf.parallel (%[[T:.*]]) =
// CHECK:               %[[RIGHT:.*]] = memref.load %[[RING]]
// CHECK:               memref.store %[[RIGHT]], %[[KEPT]][%[[T]]]
// CHECK:             scf.parallel (%[[T:.*]]) =
// CHECK:               %[[RIGHT:.*]] = memref.load %[[KEPT]][%[[T]]]
// CHECK:               memref.store %[[RIGHT]], %[[RING]][%[[T]]]

// SHUFFLED-NOT: scf.parallel
// SHUFFLED:     arith.constant 0x7FF8000000000000 : f64
// SHUFFLED-NOT: scf.parallel

// UNKNOWN: there is no order 'random'
!ring = memref<8xf64, #gpu.address_space<workgroup>>
func.func @rotate(%x: memref<?x8xf64>, %steps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %rows = memref.dim %x, %c0 : memref<?x8xf64>
  gpu.launch blocks(%b, %by, %bz) in (%gx = %rows, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1) workgroup(%ring: !ring) {
    %up = arith.addi %t, %c1 : index
    %next = arith.remui %up, %sx : index
    %first = memref.load %x[%b, %t] : memref<?x8xf64>
    memref.store %first, %ring[%t] : !ring
    scf.for %step = %c0 to %steps step %c1 {
      gpu.barrier
      %right = memref.load %ring[%next] : !ring
      gpu.barrier
      memref.store %right, %ring[%t] : !ring
    }
    %last = memref.load %ring[%t] : !ring
    memref.store %last, %x[%b, %t] : memref<?x8xf64>
    gpu.terminator
  }
  return
}
