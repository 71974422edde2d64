// RUN: enzyme-opt %s --enzyme-simplify-math | FileCheck %s
// RUN: enzyme-opt %s --enzyme-simplify-math=signed-zeros | FileCheck %s --check-prefix=SIGNED

// Sums with zero go. A product with zero stays, because it is NaN for an infinite x.
// CHECK: %[[NEGATED:.*]] = arith.negf %arg0
// CHECK-NEXT: %[[PRODUCT:.*]] = arith.mulf
// CHECK-NEXT: return %arg0, %[[NEGATED]], %[[PRODUCT]]

// 0 + -0 is 0, so with `signed-zeros` only the sum that has `nsz` goes.
// SIGNED-NOT: arith.addf
// SIGNED: arith.subf
func.func @f(%x: f64) -> (f64, f64, f64) {
  %zero = arith.constant 0.0 : f64
  %sum = arith.addf %zero, %x fastmath<nsz> : f64
  %difference = arith.subf %zero, %x : f64
  %product = arith.mulf %zero, %x : f64
  return %sum, %difference, %product : f64, f64, f64
}
