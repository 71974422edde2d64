// RUN: enzyme-opt %s --enzyme-wrap="infn=f argTys=enzyme_dup,enzyme_const retTys=enzyme_dupnoneed" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=FORWARD
// RUN: enzyme-opt %s \
// RUN:   --enzyme-wrap="infn=f mode=ReverseModeCombined argTys=enzyme_active,enzyme_const retTys=enzyme_active" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=REVERSE

// Forward mode carries the tangent beside the primal, and needs no memory.
// FORWARD-NOT: memref
// FORWARD: scf.for {{.*}} iter_args(%{{.*}} = %arg0, %{{.*}} = %arg1)

// Reverse mode keeps each iteration's value in an array, and reads it from the last to the first.
// REVERSE: %[[TAPE:.*]] = memref.alloc(
// REVERSE: scf.for %[[I:.*]] = {{.*}} iter_args(%[[Y:.*]] = %arg0)
// REVERSE:   memref.store %[[Y]], %[[TAPE]][%[[I]]]
// REVERSE: scf.for {{.*}} iter_args(%{{.*}} = %arg2)
// REVERSE:   %[[LAST:.*]] = arith.subi %{{.*}}, %c1
// REVERSE:   %[[BACKWARDS:.*]] = arith.subi %[[LAST]]
// REVERSE:   %[[KEPT:.*]] = memref.load %[[TAPE]][%[[BACKWARDS]]]
// REVERSE:   math.cos %[[KEPT]]
// REVERSE: memref.dealloc %[[TAPE]]
func.func @f(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%y = %x) -> f64 {
    %next = math.sin %y : f64
    scf.yield %next : f64
  }
  return %r : f64
}
