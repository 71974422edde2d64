// RUN: enzyme-opt %s --enzyme | FileCheck %s

// The two sweeps can be asked for separately. A tape goes from the one to the other.
// CHECK-LABEL: func.func @gradient(
// CHECK: call @augmented_f(%arg0, %[[TAPE:.*]]) :
// CHECK: call @diffef(%arg1, %[[TAPE]])
// CHECK: "enzyme.release"(%[[TAPE]])
func.func @gradient(%x: f64, %seed: f64) -> f64 {
  %y, %tape = enzyme.autodiff_split_mode.primal @f(%x) <
    activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_active>]
  > : (f64) -> (f64, !enzyme.Tape)
  %dx = enzyme.autodiff_split_mode.reverse @f(%seed, %tape) <
    activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_active>]
  > : (f64, !enzyme.Tape) -> f64
  return %dx : f64
}

func.func private @f(%x: f64) -> f64 {
  %y = math.sin %x : f64
  return %y : f64
}
