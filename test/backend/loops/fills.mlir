// RUN: enzyme-opt %s --loop-find-accumulations --loop-fuse-fills --loop-reuse-buffers --canonicalize | FileCheck %s

// The gradient is zeroed and then added to, which one store can do. That store is the last use of the tape's cell, so
// the tape can live in the gradient's buffer.
// CHECK: %[[GRADIENT:.*]] = memref.alloc
// CHECK-NEXT: scf.for
// CHECK:   math.sin
// CHECK-NEXT: memref.store %{{.*}}, %[[GRADIENT]]
// CHECK: scf.for
// CHECK-NEXT: memref.load %[[GRADIENT]]
// CHECK-NOT: memref.{{load|atomic_rmw}}
// CHECK:   memref.store %{{.*}}, %[[GRADIENT]]
// CHECK-NOT: memref.dealloc
func.func @f(%a: memref<?xf64>, %n: index) -> memref<?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %gradient = memref.alloc(%n) : memref<?xf64>
  %tape = memref.alloc(%n) : memref<?xf64>
  scf.for %i = %c0 to %n step %c1 {
    memref.store %zero, %gradient[%i] : memref<?xf64>
  }
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %a[%i] : memref<?xf64>
    %s = math.sin %x : f64
    memref.store %s, %tape[%i] : memref<?xf64>
  }
  scf.for %i = %c0 to %n step %c1 {
    %t = memref.load %tape[%i] : memref<?xf64>
    %old = memref.load %gradient[%i] : memref<?xf64>
    %new = arith.addf %old, %t : f64
    memref.store %new, %gradient[%i] : memref<?xf64>
  }
  memref.dealloc %tape : memref<?xf64>
  return %gradient : memref<?xf64>
}
