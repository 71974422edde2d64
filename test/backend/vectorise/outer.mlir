// RUN: enzyme-opt %s --loop-vectorise | FileCheck %s

// Horner's rule is a recurrence, so the points go in the lanes. The inner loop stays, and carries vectors.
// CHECK: scf.for
// CHECK:   vector.load %arg0
// CHECK:   scf.for {{.*}} -> (vector<16xf64>)
// CHECK:     memref.load %arg1
// CHECK:     vector.broadcast
// CHECK:   vector.store
func.func @polynomial(%points: memref<?xf64> {llvm.noalias}, %coefficients: memref<?xf64>, %n: index, %degree: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %points[%i] : memref<?xf64>
    %y = scf.for %k = %c0 to %degree step %c1 iter_args(%so_far = %zero) -> f64 {
      %c = memref.load %coefficients[%k] : memref<?xf64>
      %next = math.fma %so_far, %x, %c : f64
      scf.yield %next : f64
    }
    memref.store %y, %points[%i] : memref<?xf64>
  }
  return
}
