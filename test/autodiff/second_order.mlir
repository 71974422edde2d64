// RUN: enzyme-opt %s --enzyme-pipeline --inline --canonicalize | FileCheck %s

// A derivative is valid input, so a request may name a function that holds another. Here sin'' = -sin.
// CHECK-LABEL: func.func @curvature(
// CHECK-NOT: call
// CHECK-DAG: math.sin %arg0
// CHECK-DAG: arith.negf
func.func private @f(%x: f64) -> f64 {
  %y = math.sin %x : f64
  return %y : f64
}

func.func private @slope(%x: f64) -> f64 {
  %one = arith.constant 1.0 : f64
  %dx = enzyme.autodiff @f(%x, %one) <
    activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_activenoneed>]
  > : (f64, f64) -> f64
  return %dx : f64
}

func.func @curvature(%x: f64, %dx: f64) -> f64 {
  %ddx = enzyme.fwddiff @slope(%x, %dx) <
    activity = [#enzyme.activity<enzyme_dup>], ret_activity = [#enzyme.activity<enzyme_dupnoneed>]
  > : (f64, f64) -> f64
  return %ddx : f64
}
