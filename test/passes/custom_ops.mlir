// RUN: enzyme-opt %s --load %S/Inputs/shapes.py --split-input-file --verify-diagnostics --lower-custom-ops \
// RUN:   | FileCheck %s

// An op of the user's own dialect is replaced by what its registered lowering builds.
// CHECK-LABEL: @area(
// CHECK-NEXT: arith.mulf %arg0, %arg0
func.func @area(%side: f64) -> f64 {
  %area = "shapes.square"(%side) : (f64) -> f64
  return %area : f64
}

// -----

func.func @wrong_type(%side: f64) -> f32 {
  // expected-error @below {{the lowering of 'shapes.square' must return values of the types (f32)}}
  %area = "shapes.square"(%side) : (f64) -> f32
  return %area : f32
}

// -----

func.func @lowers_to_itself(%radius: f64) -> f64 {
  // expected-error @below {{the lowering of 'shapes.circle' never ends}}
  %area = "shapes.circle"(%radius) : (f64) -> f64
  return %area : f64
}
