// RUN: enzyme-opt %s --loop-forward-stores --loop-forward-constants | FileCheck %s

// A load of a cell that was just stored takes the stored value, and a store that nothing read goes.
// CHECK-LABEL: @known_cell(
// CHECK: scf.for
// CHECK-NEXT: %[[SIN:.*]] = math.sin %arg1
// CHECK-NEXT: memref.store %[[SIN]]
// CHECK-NEXT: }
func.func @known_cell(%a: memref<?xf64>, %x: f64, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    memref.store %x, %a[%i] : memref<?xf64>
    %y = memref.load %a[%i] : memref<?xf64>
    %s = math.sin %y : f64
    memref.store %s, %a[%i] : memref<?xf64>
  }
  return
}

// A store to a buffer that may be the same one stands in the way.
// CHECK-LABEL: @may_alias(
// CHECK: memref.load
func.func @may_alias(%a: memref<?xf64>, %b: memref<?xf64>, %x: f64, %y: f64, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    memref.store %x, %a[%i] : memref<?xf64>
    memref.store %y, %b[%i] : memref<?xf64>
    %z = memref.load %a[%i] : memref<?xf64>
    memref.store %z, %a[%c0] : memref<?xf64>
  }
  return
}

// A buffer that is only ever given zero holds zero.
// CHECK-LABEL: @one_constant(
// CHECK-NOT: memref.{{load|store}}
// CHECK: return %cst
func.func @one_constant(%i: index, %j: index) -> f64 {
  %zero = arith.constant 0.0 : f64
  %b = memref.alloca() : memref<8xf64>
  memref.store %zero, %b[%i] : memref<8xf64>
  %x = memref.load %b[%j] : memref<8xf64>
  return %x : f64
}
