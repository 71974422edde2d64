// RUN: enzyme-opt %s --enzyme-wrap="infn=f argTys=enzyme_dup retTys=enzyme_dupnoneed" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=FORWARD
// RUN: enzyme-opt %s --enzyme-wrap="infn=f mode=ReverseModeCombined argTys=enzyme_active retTys=enzyme_active" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=REVERSE

// One rule serves both modes, which apply the same factors in opposite orders. The rule of exp uses the op's result.
// FORWARD-DAG: %[[COS:.*]] = math.cos %arg0
// FORWARD-DAG: %[[DSIN:.*]] = arith.mulf %arg1, %[[COS]]
// FORWARD-DAG: %[[EXP:.*]] = math.exp
// FORWARD: arith.mulf %[[DSIN]], %[[EXP]]

// REVERSE: %[[EXP:.*]] = math.exp
// REVERSE-DAG: %[[DSIN:.*]] = arith.mulf %arg1, %[[EXP]]
// REVERSE-DAG: %[[COS:.*]] = math.cos %arg0
// REVERSE: arith.mulf %[[DSIN]], %[[COS]]
func.func @f(%x: f64) -> f64 {
  %sin = math.sin %x : f64
  %exp = math.exp %sin : f64
  return %exp : f64
}
