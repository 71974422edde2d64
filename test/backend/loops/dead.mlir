// RUN: enzyme-opt %s --loop-remove-dead --canonicalize \
// RUN:   | FileCheck %s --implicit-check-not=math.sin --implicit-check-not=memref.

// The sines feed only themselves and a buffer that nobody reads. MLIR's canonicalizer alone would keep them.
// CHECK: scf.for {{.*}} -> (f64) {
// CHECK-NEXT: math.cos
// CHECK-NEXT: scf.yield
func.func @f(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %log = memref.alloc(%n) : memref<?xf64>
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%dead = %x, %live = %x) -> (f64, f64) {
    %sin = math.sin %dead : f64
    memref.store %sin, %log[%i] : memref<?xf64>
    %cos = math.cos %live : f64
    scf.yield %sin, %cos : f64, f64
  }
  memref.dealloc %log : memref<?xf64>
  return %r#1 : f64
}
