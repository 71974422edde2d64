// RUN: enzyme-opt %s --loop-absorb-doublings --loop-fuse-products | FileCheck %s

// The adjoint of a square adds a term to itself. A constant factor of the term takes the 2.
// CHECK-LABEL: @doubling(
// CHECK: %[[SIX:.*]] = arith.constant 6.0
// CHECK-NEXT: arith.mulf %arg1, %[[SIX]]
// CHECK-NOT: arith.addf
func.func @doubling(%a: memref<?xf64>, %seed: f64, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %three = arith.constant 3.0 : f64
  %d = arith.mulf %seed, %three fastmath<reassoc> : f64
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %a[%i] : memref<?xf64>
    %t = arith.mulf %d, %x fastmath<reassoc> : f64
    %twice = arith.addf %t, %t fastmath<reassoc> : f64
    memref.store %twice, %a[%i] : memref<?xf64>
  }
  return
}

// A force is added to one body and taken from another. LLVM would fuse the product with neither sum.
// CHECK-LABEL: @shared_product(
// CHECK-COUNT-2: vector.fma
!lanes = vector<4xf64>
func.func @shared_product(%x: !lanes, %y: !lanes, %n: index) -> (!lanes, !lanes) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%one = %x, %other = %y) -> (!lanes, !lanes) {
    %force = arith.mulf %x, %y fastmath<contract> : !lanes
    %pushed = arith.addf %one, %force fastmath<contract> : !lanes
    %pulled = arith.subf %other, %force fastmath<contract> : !lanes
    scf.yield %pushed, %pulled : !lanes, !lanes
  }
  return %r#0, %r#1 : !lanes, !lanes
}
