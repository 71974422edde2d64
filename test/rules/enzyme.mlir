// RUN: enzyme-opt %s --enzyme-wrap="infn=f mode=ReverseModeCombined argTys=enzyme_active retTys=enzyme_active" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=REVERSE

// ignore_derivatives makes one factor of this square a constant, so the gradient is x and not 2 x.
// REVERSE-LABEL: @f(
// REVERSE-NEXT: %[[DX:.*]] = arith.mulf %arg1, %arg0
// REVERSE-NEXT: return %[[DX]]
func.func @f(%x: f64) -> f64 {
  %frozen = enzyme.ignore_derivatives %x : f64 -> f64
  %y = arith.mulf %x, %frozen : f64
  return %y : f64
}
