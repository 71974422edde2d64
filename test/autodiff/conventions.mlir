// RUN: enzyme-opt %s --split-input-file --enzyme-pipeline | FileCheck %s

// Operands go argument by argument. Reverse mode returns the kept results, then the gradients.
// CHECK-LABEL: func.func @requests
// CHECK: call @fwddiffef({{.*}}) : (f16, f16, memref<f32>, memref<f32>, i32, f64, f64) -> (f16, f16, f32, i32, f64, f64)
// CHECK: call @diffef({{.*}}) : (f16, memref<f32>, memref<f32>, i32, f64, f16, f32, f64) -> (f16, i32, f64, f16, f64)
// The same request shares a function, and one that differs only in strong_zero does not.
// CHECK: call @diffef(
// CHECK: call @diffef_0(
func.func @f(%a: f16, %m: memref<f32>, %n: i32, %b: f64) -> (f16, f32, i32, f64) {
  %x = memref.load %m[] : memref<f32>
  return %a, %x, %n, %b : f16, f32, i32, f64
}
!m = memref<f32>
func.func @requests(%a: f16, %m: !m, %dm: !m, %n: i32, %b: f64, %c: f32) {
  %0:6 = enzyme.fwddiff @f(%a, %a, %m, %dm, %n, %b, %b) <
    activity = [#enzyme.activity<enzyme_dup>, #enzyme.activity<enzyme_dup>, #enzyme.activity<enzyme_const>, #enzyme.activity<enzyme_dup>],
    ret_activity = [#enzyme.activity<enzyme_dup>, #enzyme.activity<enzyme_dupnoneed>, #enzyme.activity<enzyme_const>, #enzyme.activity<enzyme_dup>]
  > : (f16, f16, !m, !m, i32, f64, f64) -> (f16, f16, f32, i32, f64, f64)
  %1:5 = enzyme.autodiff @f(%a, %m, %dm, %n, %b, %a, %c, %b) <
    activity = [#enzyme.activity<enzyme_active>, #enzyme.activity<enzyme_dup>, #enzyme.activity<enzyme_const>, #enzyme.activity<enzyme_active>],
    ret_activity = [#enzyme.activity<enzyme_active>, #enzyme.activity<enzyme_activenoneed>, #enzyme.activity<enzyme_const>, #enzyme.activity<enzyme_active>]
  > : (f16, !m, !m, i32, f64, f16, f32, f64) -> (f16, i32, f64, f16, f64)
  %2:5 = enzyme.autodiff @f(%a, %m, %dm, %n, %b, %a, %c, %b) <
    activity = [#enzyme.activity<enzyme_active>, #enzyme.activity<enzyme_dup>, #enzyme.activity<enzyme_const>, #enzyme.activity<enzyme_active>],
    ret_activity = [#enzyme.activity<enzyme_active>, #enzyme.activity<enzyme_activenoneed>, #enzyme.activity<enzyme_const>, #enzyme.activity<enzyme_active>]
  > : (f16, !m, !m, i32, f64, f16, f32, f64) -> (f16, i32, f64, f16, f64)
  %3:5 = enzyme.autodiff @f(%a, %m, %dm, %n, %b, %a, %c, %b) <
    activity = [#enzyme.activity<enzyme_active>, #enzyme.activity<enzyme_dup>, #enzyme.activity<enzyme_const>, #enzyme.activity<enzyme_active>],
    ret_activity = [#enzyme.activity<enzyme_active>, #enzyme.activity<enzyme_activenoneed>, #enzyme.activity<enzyme_const>, #enzyme.activity<enzyme_active>],
    strong_zero = true
  > : (f16, !m, !m, i32, f64, f16, f32, f64) -> (f16, i32, f64, f16, f64)
  return
}
