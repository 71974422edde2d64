// RUN: enzyme-opt %s --loops-to-gpu --split-input-file | FileCheck %s

// The time loop stays on the host. Its sum reaches the next kernel through a cell, which the host never loads.
// CHECK-LABEL: func @normalise
// CHECK:       scf.for
// CHECK:         gpu.launch
// CHECK:           gpu.all_reduce add
// CHECK:           gpu.terminator
// CHECK-NOT:     memref.load
// CHECK:         gpu.launch
// CHECK:           gpu.all_reduce add
// CHECK:         gpu.launch
// CHECK:           memref.store %{{.*}}, %[[CELL:.*]][]
// CHECK-NEXT:      gpu.terminator
// CHECK-NOT:     memref.load
// CHECK:         gpu.launch
// CHECK-NEXT:      memref.load %[[CELL]][]
func.func @normalise(%x: memref<1000xf64>, %steps: index) {
  %zero = arith.constant 0.0 : f64
  affine.for %t = 0 to %steps {
    %sum = affine.for %i = 0 to 1000 iter_args(%s = %zero) -> f64 {
      %v = affine.load %x[%i] : memref<1000xf64>
      %next = arith.addf %s, %v : f64
      affine.yield %next : f64
    }
    affine.for %i = 0 to 1000 {
      %v = affine.load %x[%i] : memref<1000xf64>
      %share = arith.subf %v, %sum : f64
      affine.store %share, %x[%i] : memref<1000xf64>
    }
  }
  return
}

// -----

// Only the additions that two threads may make to one cell are atomic.
// CHECK-LABEL: func @scatter
// CHECK-SAME:    %[[OWN:[^:]*]]: memref<1000xf64> {llvm.noalias}, %[[SHARED:[^:]*]]: memref<?xf64>
// CHECK:       gpu.launch
// CHECK:         memref.store %{{.*}}, %[[OWN]]
// CHECK:         memref.atomic_rmw addf %{{.*}}, %[[SHARED]][%{{.*}}] :
// CHECK-NOT:   gpu.launch
func.func @scatter(%own: memref<1000xf64> {llvm.noalias}, %shared: memref<?xf64> {llvm.noalias},
                   %at: memref<1000xindex>, %term: f64) {
  affine.for %i = 0 to 1000 {
    %a = affine.load %own[%i] : memref<1000xf64>
    %b = arith.addf %a, %term : f64
    affine.store %b, %own[%i] : memref<1000xf64>
    %k = affine.load %at[%i] : memref<1000xindex>
    %c = memref.load %shared[%k] : memref<?xf64>
    %d = arith.addf %c, %term : f64
    memref.store %d, %shared[%k] : memref<?xf64>
  }
  return
}
