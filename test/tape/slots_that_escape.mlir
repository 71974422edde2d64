// RUN: enzyme-opt %s --remove-unnecessary-enzyme-ops --convert-enzyme-to-memref \
// RUN:   | FileCheck %s --implicit-check-not=enzyme.

// A slot that a callee sees cannot be promoted. It becomes a buffer of one cell.
// CHECK: func.func private @update(%arg0: memref<f64>)
// CHECK: %[[CELL:.*]] = memref.alloca() : memref<f64>
// CHECK: memref.store %arg0, %[[CELL]][]
// CHECK-NEXT: call @update(%[[CELL]])
// CHECK-NEXT: memref.load %[[CELL]][]
!slot = !enzyme.Gradient<f64>
func.func private @update(%slot: !slot) {
  %one = arith.constant 1.0 : f64
  "enzyme.set"(%slot, %one) : (!slot, f64) -> ()
  return
}

func.func @f(%x: f64) -> f64 {
  %slot = "enzyme.init"() : () -> !slot
  "enzyme.set"(%slot, %x) : (!slot, f64) -> ()
  call @update(%slot) : (!slot) -> ()
  %r = "enzyme.get"(%slot) : (!slot) -> f64
  return %r : f64
}
