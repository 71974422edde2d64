// RUN: enzyme-opt %s --loop-find-accumulations --loop-gather-stencils --canonicalize | FileCheck %s

// The term for b[i + 1] is carried to the next iteration, so each iteration adds to one cell. The last term is added
// after the loop.
// CHECK: %[[LAST:.*]] = scf.for %[[I:.*]] = {{.*}} iter_args
// CHECK:   memref.atomic_rmw addf %{{.*}}, %arg1[%[[I]]]
// CHECK-NEXT: scf.yield
// CHECK: memref.atomic_rmw addf %[[LAST]], %arg1[%arg2]
func.func @f(%a: memref<?xf64>, %b: memref<?xf64> {llvm.noalias}, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %a[%i] : memref<?xf64>
    %next = arith.addi %i, %c1 : index
    %here = memref.atomic_rmw addf %x, %b[%i] : (f64, memref<?xf64>) -> f64
    %ahead = memref.atomic_rmw addf %x, %b[%next] : (f64, memref<?xf64>) -> f64
  }
  return
}
