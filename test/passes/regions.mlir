// RUN: enzyme-opt %s --inline-enzyme-regions --hoist-enzyme-regions --symbol-dce | FileCheck %s
// RUN: enzyme-opt %s --inline-enzyme-regions --symbol-dce --outline-enzyme-regions | FileCheck %s --check-prefix=BACK

// A request can hold a copy of its function's body. Work that has no derivative can then move out of it.
// CHECK: %[[SCALE:.*]] = math.exp %arg1
// CHECK-NEXT: enzyme.autodiff_region(
// CHECK:   arith.mulf %{{.*}}, %[[SCALE]]
// CHECK-NEXT: enzyme.yield

// Outlining makes a function of the body again, with the attributes that it had.
// BACK: enzyme.autodiff @gradient_to_diff0(
// BACK: func.func private @gradient_to_diff0({{.*}} attributes {no_inline, remark = "kept"}
func.func @gradient(%x: f64, %y: f64, %seed: f64) -> f64 {
  %dx = enzyme.autodiff @f(%x, %y, %seed) <
    activity = [#enzyme.activity<enzyme_active>, #enzyme.activity<enzyme_const>],
    ret_activity = [#enzyme.activity<enzyme_activenoneed>]
  > : (f64, f64, f64) -> f64
  return %dx : f64
}

func.func private @f(%x: f64, %y: f64) -> f64 attributes {no_inline, remark = "kept"} {
  %scale = math.exp %y : f64
  %r = arith.mulf %x, %scale : f64
  return %r : f64
}
