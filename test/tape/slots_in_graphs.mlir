// RUN: enzyme-opt %s --remove-unnecessary-enzyme-ops | FileCheck %s --implicit-check-not=enzyme.

!slot = !enzyme.Gradient<f64>

// Where two definitions meet, the block gains an argument.
// CHECK-LABEL: @diamond(
// CHECK: cf.cond_br %arg2, ^bb1, ^bb2(%arg0 : f64)
// CHECK: cf.br ^bb2(%arg1 : f64)
// CHECK: ^bb2(%[[MERGED:.*]]: f64):
// CHECK-NEXT: return %[[MERGED]]
func.func @diamond(%x: f64, %y: f64, %condition: i1) -> f64 {
  %slot = "enzyme.init"() : () -> !slot
  "enzyme.set"(%slot, %x) : (!slot, f64) -> ()
  cf.cond_br %condition, ^change, ^done
^change:
  "enzyme.set"(%slot, %y) : (!slot, f64) -> ()
  cf.br ^done
^done:
  %r = "enzyme.get"(%slot) : (!slot) -> f64
  return %r : f64
}

// So does the head of a loop. The exit has one predecessor, and needs none.
// CHECK-LABEL: @cycle(
// CHECK: ^bb1(%[[OLD:.*]]: f64):
// CHECK-NEXT: %[[NEW:.*]] = math.exp %[[OLD]]
// CHECK: cf.cond_br %{{.*}}, ^bb1(%[[NEW]] : f64), ^bb2
// CHECK: return %[[NEW]]
func.func @cycle(%x: f64, %limit: f64) -> f64 {
  %slot = "enzyme.init"() : () -> !slot
  "enzyme.set"(%slot, %x) : (!slot, f64) -> ()
  cf.br ^head
^head:
  %old = "enzyme.get"(%slot) : (!slot) -> f64
  %new = math.exp %old : f64
  "enzyme.set"(%slot, %new) : (!slot, f64) -> ()
  %more = arith.cmpf olt, %new, %limit : f64
  cf.cond_br %more, ^head, ^done
^done:
  %r = "enzyme.get"(%slot) : (!slot) -> f64
  return %r : f64
}
