// RUN: enzyme-opt %s --loop-shorten-recurrences --canonicalize | FileCheck %s

// (d * x) * y becomes d * (x * y), so that one multiplication, not two, waits for the previous iteration.
// CHECK: scf.for {{.*}} iter_args(%[[D:.*]] = %arg2)
// CHECK-NEXT: %[[X:.*]] = memref.load
// CHECK-NEXT: %[[FACTOR:.*]] = arith.mulf %[[X]], %arg1
// CHECK-NEXT: arith.mulf %[[D]], %[[FACTOR]]
func.func @f(%tape: memref<?xf64>, %y: f64, %seed: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%d = %seed) -> f64 {
    %x = memref.load %tape[%i] : memref<?xf64>
    %once = arith.mulf %d, %x fastmath<reassoc> : f64
    %twice = arith.mulf %once, %y fastmath<reassoc> : f64
    %next = arith.addf %twice, %x : f64
    scf.yield %next : f64
  }
  return %r : f64
}
