// RUN: enzyme-opt %s \
// RUN:   --enzyme-wrap="infn=f mode=ReverseModeCombined argTys=enzyme_dup,enzyme_const retTys=enzyme_active" \
// RUN:   --enzyme-pipeline | FileCheck %s

// The loop notes which iteration won. Only that one has an adjoint, so there is no tape and no second loop.
// CHECK-NOT: memref.alloc
// CHECK: %[[FOUND:.*]]:2 = scf.for
// CHECK-NOT: scf.for
// CHECK: scf.if
// CHECK:   math.cos
// CHECK:   memref.store %{{.*}}, %arg1[%[[FOUND]]#1]
// CHECK-NOT: scf.for
func.func @f(%a: memref<?xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %two = arith.constant 2.0 : f64
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%best = %two) -> f64 {
    %x = memref.load %a[%i] : memref<?xf64>
    %candidate = math.sin %x : f64
    %wins = arith.cmpf olt, %candidate, %best : f64
    %next = arith.select %wins, %candidate, %best : f64
    scf.yield %next : f64
  }
  return %r : f64
}
