// RUN: enzyme-opt %s --split-multi-results | FileCheck %s

// CHECK-LABEL: @each_result_keeps_only_what_it_needs
// CHECK-NEXT: %[[A:.*]] = scf.if %arg0 -> (f64) {
// CHECK-NEXT:   %[[SIN:.*]] = math.sin %arg1
// CHECK-NEXT:   scf.yield %[[SIN]] : f64
// CHECK-NEXT: } else {
// CHECK-NEXT:   scf.yield %arg1 : f64
// CHECK-NEXT: }
// CHECK-NEXT: %[[B:.*]] = scf.if %arg0 -> (f32) {
// CHECK-NEXT:   scf.yield %arg2 : f32
// CHECK-NEXT: } else {
// CHECK-NEXT:   %[[COS:.*]] = math.cos %arg2
// CHECK-NEXT:   scf.yield %[[COS]] : f32
// CHECK-NEXT: }
// CHECK-NEXT: return %[[A]], %[[B]]
func.func @each_result_keeps_only_what_it_needs(%condition: i1, %x: f64, %y: f32) -> (f64, f32) {
  %a, %b = scf.if %condition -> (f64, f32) {
    %sin = math.sin %x : f64
    scf.yield %sin, %y : f64, f32
  } else {
    %cos = math.cos %y : f32
    scf.yield %x, %cos : f64, f32
  }
  return %a, %b : f64, f32
}

// CHECK-LABEL: @effects_are_not_repeated
// CHECK-NEXT: scf.if %arg0 -> (f64, f64)
func.func @effects_are_not_repeated(%condition: i1, %x: f64, %cell: memref<f64>) -> (f64, f64) {
  %a, %b = scf.if %condition -> (f64, f64) {
    %old = memref.atomic_rmw addf %x, %cell[] : (f64, memref<f64>) -> f64
    scf.yield %old, %x : f64, f64
  } else {
    scf.yield %x, %x : f64, f64
  }
  return %a, %b : f64, f64
}
