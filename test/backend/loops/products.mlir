// RUN: enzyme-opt %s --loop-find-accumulations --canonicalize --loop-extract-products=register-bytes=32 | FileCheck %s

// A loop that adds one outer product after another computes a matrix product. It now runs in strips: the old loop only
// collects the vectors, and the product follows in tiles of six rows by two registers.
// CHECK: scf.for
// CHECK:   vector.load {{.*}} vector<4xf64>
// CHECK-COUNT-12: vector.store
// CHECK: memref.atomic_rmw addf %{{.*}}, %arg2
!rows = memref<100x32xf64>
func.func @f(%u: !rows, %v: !rows, %g: memref<32x32xf64> {llvm.noalias}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c100 = arith.constant 100 : index
  scf.for %n = %c0 to %c100 step %c1 {
    scf.for %i = %c0 to %c32 step %c1 {
      scf.for %j = %c0 to %c32 step %c1 {
        %left = memref.load %u[%n, %i] : !rows
        %right = memref.load %v[%n, %j] : !rows
        %term = arith.mulf %left, %right : f64
        %old = memref.load %g[%i, %j] : memref<32x32xf64>
        %new = arith.addf %old, %term : f64
        memref.store %new, %g[%i, %j] : memref<32x32xf64>
      }
    }
  }
  return
}
