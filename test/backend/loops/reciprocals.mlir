// RUN: enzyme-opt %s --loop-share-reciprocals --loop-tidy | FileCheck %s

// With `arcp`, a division by something that the loop does not change becomes a product. Without it, it stays.
// CHECK: %[[RECIPROCAL:.*]] = arith.divf %cst, %arg1
// CHECK-NEXT: scf.for
// CHECK:   arith.mulf %{{.*}}, %[[RECIPROCAL]]
// CHECK-NEXT: arith.divf %{{.*}}, %arg1
func.func @f(%a: memref<?xf64>, %d: f64, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %a[%i] : memref<?xf64>
    %y = arith.divf %x, %d fastmath<arcp> : f64
    %z = arith.divf %y, %d : f64
    memref.store %z, %a[%i] : memref<?xf64>
  }
  return
}
