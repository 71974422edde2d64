// RUN: enzyme-opt %s --enzyme-wrap="infn=f argTys=enzyme_dup,enzyme_const retTys=enzyme_dupnoneed" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=FORWARD
// RUN: enzyme-opt %s \
// RUN:   --enzyme-wrap="infn=f mode=ReverseModeCombined argTys=enzyme_active,enzyme_const retTys=enzyme_active" \
// RUN:   --remove-unnecessary-enzyme-ops --canonicalize | FileCheck %s --check-prefix=REVERSE

// FORWARD: scf.while (%{{.*}} = %arg0, %{{.*}} = %arg1)

// Nobody knows beforehand how long this loop runs, so its tape is a stack. It counts its iterations for the way back.
// REVERSE: scf.while
// REVERSE:   "enzyme.push"
// REVERSE: scf.while
// REVERSE:   "enzyme.pop"
func.func @f(%x: f64, %limit: f64) -> f64 {
  %r = scf.while (%y = %x) : (f64) -> f64 {
    %more = arith.cmpf olt, %y, %limit : f64
    scf.condition(%more) %y : f64
  } do {
  ^bb0(%y: f64):
    %next = arith.mulf %y, %y : f64
    scf.yield %next : f64
  }
  return %r : f64
}
