// RUN: enzyme-opt %s --remove-unnecessary-enzyme-ops | FileCheck %s --implicit-check-not=enzyme.

!slot = !enzyme.Gradient<f64>

// A slot that a branch sets becomes a result of the branch.
// CHECK-LABEL: @branch(
// CHECK: %[[MERGED:.*]] = scf.if %arg2 -> (f64) {
// CHECK-NEXT: scf.yield %arg1
// CHECK-NEXT: } else {
// CHECK-NEXT: scf.yield %arg0
// CHECK: return %[[MERGED]]
func.func @branch(%x: f64, %y: f64, %condition: i1) -> f64 {
  %slot = "enzyme.init"() : () -> !slot
  "enzyme.set"(%slot, %x) : (!slot, f64) -> ()
  scf.if %condition {
    "enzyme.set"(%slot, %y) : (!slot, f64) -> ()
  }
  %r = "enzyme.get"(%slot) : (!slot) -> f64
  return %r : f64
}

// One that a loop updates is carried by the loop.
// CHECK-LABEL: @loop(
// CHECK: %[[LAST:.*]] = scf.for {{.*}} iter_args(%[[OLD:.*]] = %arg0)
// CHECK-NEXT: %[[NEW:.*]] = math.sin %[[OLD]]
// CHECK-NEXT: scf.yield %[[NEW]]
// CHECK: return %[[LAST]]
func.func @loop(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %slot = "enzyme.init"() : () -> !slot
  "enzyme.set"(%slot, %x) : (!slot, f64) -> ()
  scf.for %i = %c0 to %n step %c1 {
    %old = "enzyme.get"(%slot) : (!slot) -> f64
    %new = math.sin %old : f64
    "enzyme.set"(%slot, %new) : (!slot, f64) -> ()
  }
  %r = "enzyme.get"(%slot) : (!slot) -> f64
  return %r : f64
}

// A while loop carries it through both of its regions.
// CHECK-LABEL: @while(
// CHECK: %[[LAST:.*]] = scf.while (%[[BEFORE:.*]] = %arg0)
// CHECK:   scf.condition(%{{.*}}) %[[BEFORE]]
// CHECK: ^bb0(%[[AFTER:.*]]: f64):
// CHECK-NEXT: math.exp %[[AFTER]]
// CHECK: return %[[LAST]]
func.func @while(%x: f64, %limit: f64) -> f64 {
  %slot = "enzyme.init"() : () -> !slot
  "enzyme.set"(%slot, %x) : (!slot, f64) -> ()
  scf.while : () -> () {
    %now = "enzyme.get"(%slot) : (!slot) -> f64
    %more = arith.cmpf olt, %now, %limit : f64
    scf.condition(%more)
  } do {
    %old = "enzyme.get"(%slot) : (!slot) -> f64
    %new = math.exp %old : f64
    "enzyme.set"(%slot, %new) : (!slot, f64) -> ()
    scf.yield
  }
  %r = "enzyme.get"(%slot) : (!slot) -> f64
  return %r : f64
}
