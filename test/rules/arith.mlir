// RUN: enzyme-opt %s --enzyme-wrap="infn=f argTys=enzyme_dup,enzyme_dup retTys=enzyme_dupnoneed" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=FORWARD
// RUN: enzyme-opt %s \
// RUN:   --enzyme-wrap="infn=f mode=ReverseModeCombined argTys=enzyme_active,enzyme_active retTys=enzyme_active" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=REVERSE

// Forward mode puts each tangent beside its primal: d(x y) = dx y + dy x.
// FORWARD-LABEL: @f(%arg0: f64, %arg1: f64, %arg2: f64, %arg3: f64) -> f64
// FORWARD-DAG: %[[A:.*]] = arith.mulf %arg1, %arg2
// FORWARD-DAG: %[[B:.*]] = arith.mulf %arg3, %arg0
// FORWARD: %[[SUM:.*]] = arith.addf %[[A]], %[[B]]
// FORWARD: return %[[SUM]]

// Reverse mode takes the adjoint of the result, and gives one for each argument. Nothing needs the product itself.
// REVERSE-LABEL: @f(%arg0: f64, %arg1: f64, %arg2: f64) -> (f64, f64)
// REVERSE-NEXT: %[[DX:.*]] = arith.mulf %arg2, %arg1
// REVERSE-NEXT: %[[DY:.*]] = arith.mulf %arg2, %arg0
// REVERSE-NEXT: return %[[DX]], %[[DY]]
func.func @f(%x: f64, %y: f64) -> f64 {
  %product = arith.mulf %x, %y : f64
  return %product : f64
}
