// RUN: enzyme-opt %s --lower-affine-atomic-rmw --lower-enzyme-binomial-progress | FileCheck %s
// RUN: enzyme-opt %s --convert-enzyme-to-memref | FileCheck %s --check-prefix=STOCK --implicit-check-not=enzyme.

// The map of an affine atomic is applied first. The plain atomic then has a stock form.
// CHECK-LABEL: @atomic(
// CHECK-NEXT: %[[CELL:.*]] = affine.apply
// CHECK-NEXT: enzyme.atomic_rmw addf %arg0, %arg1[%[[CELL]]]
// STOCK: memref.atomic_rmw addf
func.func @atomic(%x: f64, %a: memref<?xf64>, %i: index) -> f64 {
  %old = enzyme.affine_atomic_rmw addf %x, %a, (affine_map<(i) -> (i + 1)>) [%i] monotonic : (f64, memref<?xf64>) -> f64
  return %old : f64
}

// The next binomial checkpoint is found by a search at run time.
// CHECK-LABEL: @progress(
// CHECK-NOT: enzyme.binomial_progress
// CHECK: scf.while
func.func @progress(%steps: index, %checkpoints: index) -> index {
  %ahead = enzyme.binomial_progress %steps, %checkpoints : index
  return %ahead : index
}

// STOCK-LABEL: @clear(
// STOCK: scf.for
// STOCK-NEXT: memref.store %cst
func.func @clear(%a: memref<?xf64>) {
  enzyme.fill_zero %a : memref<?xf64>
  return
}
