// RUN: enzyme-opt %s --enzyme-diff-batch | FileCheck %s

// Two requests at the same point, with different tangents, become one of width 2.
// CHECK-LABEL: @two_directions(
// CHECK: %[[TANGENTS:.*]] = enzyme.concat(%arg1, %arg2)
// CHECK-NEXT: %[[LANES:.*]] = enzyme.fwddiff @f(%arg0, %[[TANGENTS]]) {{.*}} width = 2
// CHECK-NEXT: enzyme.extract %[[LANES]][0]
// CHECK-NEXT: enzyme.extract %[[LANES]][1]
func.func @two_directions(%x: f64, %u: f64, %v: f64) -> (f64, f64) {
  %a = enzyme.fwddiff @f(%x, %u) <
    activity = [#enzyme.activity<enzyme_dup>], ret_activity = [#enzyme.activity<enzyme_dupnoneed>]
  > : (f64, f64) -> f64
  %b = enzyme.fwddiff @f(%x, %v) <
    activity = [#enzyme.activity<enzyme_dup>], ret_activity = [#enzyme.activity<enzyme_dupnoneed>]
  > : (f64, f64) -> f64
  return %a, %b : f64, f64
}

func.func private @f(%x: f64) -> f64 {
  %y = math.sin %x : f64
  return %y : f64
}
