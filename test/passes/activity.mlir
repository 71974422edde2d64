// RUN: enzyme-opt %s --print-activity-analysis="funcs=f" -o %t | FileCheck %s
// RUN: enzyme-opt %s --enzyme-activity-opt | FileCheck %s --check-prefix=WEAKER

// CHECK-LABEL: @f:
// CHECK-NEXT: "x": Active
// CHECK-NEXT: "limit": Constant
// CHECK-NEXT: "unused": Constant
// CHECK-NEXT: "scratch": Active
// CHECK-NEXT: "through a call and memory": Active
// CHECK-NEXT: "test": Constant
// CHECK-NEXT: "round the loop": Active
func.func @f(%x: f64 {enzyme.tag = "x"}, %limit: f64 {enzyme.tag = "limit"}) -> (f64, f64) {
  %one = arith.constant 1.0 : f64
  %unused = math.sin %x {tag = "unused"} : f64
  %m = memref.alloca() {tag = "scratch"} : memref<f64>
  call @put(%x, %m) : (f64, memref<f64>) -> ()
  %y = memref.load %m[] {tag = "through a call and memory"} : memref<f64>
  cf.br ^head(%one, %one : f64, f64)
^head(%a: f64, %b: f64):
  %more = arith.cmpf olt, %a, %limit {tag = "test"} : f64
  %c = arith.addf %b, %b {tag = "round the loop"} : f64
  cf.cond_br %more, ^head(%c, %y : f64, f64), ^done
^done:
  return %a, %one : f64, f64
}

func.func private @put(%x: f64, %m: memref<f64>) {
  memref.store %x, %m[] : memref<f64>
  return
}

// WEAKER-LABEL: @reverse(
// WEAKER: enzyme.autodiff @f(%arg0, %arg0, %arg1)
// WEAKER-SAME: activity = [#enzyme.activity<enzyme_active>, #enzyme.activity<enzyme_const>]
// WEAKER-SAME: ret_activity = [#enzyme.activity<enzyme_activenoneed>, #enzyme.activity<enzyme_constnoneed>]
// WEAKER: arith.constant 0.0
func.func @reverse(%x: f64, %d: f64) -> (f64, f64) {
  %r:4 = enzyme.autodiff @f(%x, %x, %d, %d) <
    activity = [#enzyme.activity<enzyme_active>, #enzyme.activity<enzyme_active>],
    ret_activity = [#enzyme.activity<enzyme_active>, #enzyme.activity<enzyme_active>]
  > : (f64, f64, f64, f64) -> (f64, f64, f64, f64)
  return %r#2, %r#3 : f64, f64
}

// The bodies have no derivative, or seem to lose it, and yet the gradients are not zero.

func.func private @round(%x: f64) -> f64 attributes {enzyme_math = "sin"} {
  %r = math.floor %x : f64
  return %r : f64
}

func.func private @by_rule(%x: f64) -> f64 {
  %r = call @round(%x) : (f64) -> f64
  return %r : f64
}

func.func private @relay(%x: f64, %to: memref<f64>, %from: memref<f64>) -> f64 {
  memref.store %x, %to[] : memref<f64>
  %r = memref.load %from[] : memref<f64>
  return %r : f64
}

// WEAKER-LABEL: @still_active(
// WEAKER: enzyme.autodiff @by_rule(%arg0, %arg0)
// WEAKER: enzyme.autodiff @relay(%arg0, %arg1, %arg1, %arg0)
func.func @still_active(%x: f64, %m: memref<f64>) -> (f64, f64) {
  %a = enzyme.autodiff @by_rule(%x, %x) <
    activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_activenoneed>]
  > : (f64, f64) -> f64
  %b = enzyme.autodiff @relay(%x, %m, %m, %x) <
    activity = [#enzyme.activity<enzyme_active>, #enzyme.activity<enzyme_const>, #enzyme.activity<enzyme_const>],
    ret_activity = [#enzyme.activity<enzyme_activenoneed>]
  > : (f64, memref<f64>, memref<f64>, f64) -> f64
  return %a, %b : f64, f64
}

func.func private @ignores(%t: tensor<?xf64>, %x: f64) -> f64 {
  return %x : f64
}

// WEAKER-LABEL: @unused_tensor(
// WEAKER: enzyme.autodiff @ignores({{.*}} -> f64
func.func @unused_tensor(%t: tensor<?xf64>, %x: f64) -> f64 {
  %dt, %dx = enzyme.autodiff @ignores(%t, %x, %x) <
    activity = [#enzyme.activity<enzyme_active>, #enzyme.activity<enzyme_active>],
    ret_activity = [#enzyme.activity<enzyme_activenoneed>]
  > : (tensor<?xf64>, f64, f64) -> (tensor<?xf64>, f64)
  return %dx : f64
}
