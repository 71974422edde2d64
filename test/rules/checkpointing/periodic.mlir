// RUN: enzyme-opt %s \
// RUN:   --enzyme-wrap="infn=f mode=ReverseModeCombined argTys=enzyme_active,enzyme_const retTys=enzyme_active" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=REVERSE

// The first sweep keeps only a few checkpoints. The reverse sweep runs the loop again from each, with a short tape.
// REVERSE: scf.while
// REVERSE:   call @__enzyme_push_{{.*}}f64
// REVERSE:   math.sin
// REVERSE: scf.while
// REVERSE:   %[[CHECKPOINT:.*]] = func.call @__enzyme_pop_f64
// REVERSE:   %[[TAPE:.*]] = memref.alloc
// REVERSE:   scf.for {{.*}} = %[[CHECKPOINT]])
// REVERSE:     math.sin
// REVERSE:   scf.for
// REVERSE:     math.cos
// REVERSE:   memref.dealloc %[[TAPE]]
func.func @f(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%y = %x) -> f64 {
    %next = math.sin %y : f64
    scf.yield %next : f64
  } {enzyme.checkpoint_period = 4}
  return %r : f64
}
