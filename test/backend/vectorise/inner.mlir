// RUN: enzyme-opt %s --loop-vectorise=register-bytes=32 | FileCheck %s
// RUN: enzyme-opt %s --loop-vectorise=register-bytes=64 | FileCheck %s --check-prefix=WIDE

// The main loop is four registers wide. The tail runs one register at a time, under a mask.
// CHECK-LABEL: @map(
// CHECK: scf.for
// CHECK:   math.exp {{.*}} : vector<16xf64>
// CHECK: scf.for
// CHECK:   vector.maskedload
// CHECK:   math.exp {{.*}} : vector<4xf64>
// CHECK:   vector.maskedstore
// WIDE: math.exp {{.*}} : vector<32xf64>
// WIDE: math.exp {{.*}} : vector<8xf64>
func.func @map(%a: memref<?xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %a[%i] : memref<?xf64>
    %y = math.exp %x : f64
    memref.store %y, %a[%i] : memref<?xf64>
  }
  return
}

// If a sum may be reordered, each lane keeps a partial one.
// CHECK-LABEL: @sum(
// CHECK: scf.for {{.*}} -> (vector<16xf64>)
func.func @sum(%a: memref<?xf64>, %start: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %start) -> f64 {
    %x = memref.load %a[%i] : memref<?xf64>
    %next = arith.addf %sum, %x fastmath<reassoc> : f64
    scf.yield %next : f64
  }
  return %r : f64
}

// Otherwise it stays scalar.
// CHECK-LABEL: @ordered_sum(
// CHECK-NOT: vector
func.func @ordered_sum(%a: memref<?xf64>, %start: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %start) -> f64 {
    %x = memref.load %a[%i] : memref<?xf64>
    %next = arith.addf %sum, %x : f64
    scf.yield %next : f64
  }
  return %r : f64
}
