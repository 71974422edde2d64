// RUN: enzyme-opt %s --enzyme-wrap="infn=f argTys=enzyme_dup,enzyme_dup retTys=enzyme_dupnoneed" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=FORWARD
// RUN: enzyme-opt %s \
// RUN:   --enzyme-wrap="infn=f mode=ReverseModeCombined argTys=enzyme_active,enzyme_active retTys=enzyme_active" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=REVERSE

// A maximum selects the derivative of the winner, and a tie goes to the first operand. Scaling by 0 or 1 would turn an
// infinite derivative on the losing side into NaN.
// FORWARD: arith.select %[[SECOND_WINS:.*]], %cst, %arg1
// FORWARD-NEXT: arith.select %[[SECOND_WINS]], %arg3, %cst

// REVERSE: arith.cmpf olt, %arg0, %arg1
// REVERSE: %[[DX:.*]] = arith.select %[[SECOND_WINS:.*]], %cst, %arg2
// REVERSE-NEXT: %[[DY:.*]] = arith.select %[[SECOND_WINS]], %arg2, %cst
// REVERSE-NEXT: return %[[DX]], %[[DY]]
func.func @f(%x: f64, %y: f64) -> f64 {
  %greater = arith.maximumf %x, %y : f64
  return %greater : f64
}
