// RUN: enzyme-opt %s --enzyme-wrap="infn=f argTys=enzyme_dup,enzyme_const retTys=enzyme_dupnoneed" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=FORWARD
// RUN: enzyme-opt %s \
// RUN:   --enzyme-wrap="infn=f mode=ReverseModeCombined argTys=enzyme_active,enzyme_const retTys=enzyme_active" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=REVERSE

// The branch yields a tangent.
// FORWARD: scf.if %arg2 -> (f64) {
// FORWARD:   math.cos
// FORWARD: } else {
// FORWARD-NEXT: scf.yield %arg1

// The reverse sweep takes the branch that the primal took.
// REVERSE: scf.if %arg1 -> (f64) {
// REVERSE:   math.cos
// REVERSE: } else {
// REVERSE-NEXT: scf.yield %arg2
func.func @f(%x: f64, %bends: i1) -> f64 {
  %y = scf.if %bends -> f64 {
    %sin = math.sin %x : f64
    scf.yield %sin : f64
  } else {
    scf.yield %x : f64
  }
  return %y : f64
}
