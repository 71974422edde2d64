// RUN: enzyme-opt %s --remove-unnecessary-enzyme-ops | FileCheck %s

// Where it is plain which push a pop undoes, the value goes straight there, and the stack is gone.
// CHECK-LABEL: @swap(
// CHECK-NEXT: return %arg1, %arg0
!stack = !enzyme.Cache<f64>
func.func @swap(%x: f64, %y: f64) -> (f64, f64) {
  %stack = "enzyme.init"() : () -> !stack
  "enzyme.push"(%stack, %x) : (!stack, f64) -> ()
  "enzyme.push"(%stack, %y) : (!stack, f64) -> ()
  %first = "enzyme.pop"(%stack) : (!stack) -> f64
  %second = "enzyme.pop"(%stack) : (!stack) -> f64
  return %first, %second : f64, f64
}
