// RUN: enzyme-opt %s --enzyme-wrap="infn=f mode=ReverseModeCombined argTys=enzyme_active retTys=enzyme_active" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=REVERSE

// The result of a function that is marked inactive is a constant, so the function needs no body.
// REVERSE-LABEL: @f(
// REVERSE-NEXT: %[[SCALE:.*]] = call @scale(%arg0)
// REVERSE-NEXT: %[[DX:.*]] = arith.mulf %arg1, %[[SCALE]]
// REVERSE-NEXT: return %[[DX]]
func.func @f(%x: f64) -> f64 {
  %scale = call @scale(%x) : (f64) -> f64
  %y = arith.mulf %x, %scale : f64
  return %y : f64
}

func.func private @scale(f64) -> f64 attributes {enzyme.inactive}
