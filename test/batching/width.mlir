// RUN: enzyme-opt %s --enzyme-pipeline --inline --canonicalize | FileCheck %s

// With a width of 2, each tangent is a tensor of two lanes. What does not depend on the lane is computed once.
// CHECK-LABEL: func.func @two_directions(
// CHECK: math.cos %arg0
// CHECK-NOT: math.cos
// CHECK: return %{{.*}} : tensor<2xf64>
func.func private @f(%x: f64) -> f64 {
  %y = math.sin %x : f64
  return %y : f64
}

func.func @two_directions(%x: f64, %dx: tensor<2xf64>) -> tensor<2xf64> {
  %dy = enzyme.fwddiff @f(%x, %dx) <
    activity = [#enzyme.activity<enzyme_dup>], ret_activity = [#enzyme.activity<enzyme_dupnoneed>], width = 2
  > : (f64, tensor<2xf64>) -> tensor<2xf64>
  return %dy : tensor<2xf64>
}
