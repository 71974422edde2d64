// Parallel loops: each way of keeping the adjoint's adds from racing, and each kind of reduction.

// CASE: own_cells
// ARGS: [[0.5, 0.9, 1.1], [0.0, 0.0, 0.0], 0.4]
func.func @f(%x: memref<3xf64>, %y: memref<3xf64>, %k: f64) -> f64 {
  scf.forall (%i) in (3) {
    %a = memref.load %x[%i] : memref<3xf64>
    %b = arith.mulf %a, %k : f64
    %c = math.sin %b : f64
    memref.store %c, %y[%i] : memref<3xf64>
  }
  return %k : f64
}

// CASE: one_cell_for_all
// ARGS: [[0.5, 0.9, 1.1, 0.7], 4]
func.func @f(%x: memref<4xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %r = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%zero) -> f64 {
    %a = memref.load %x[%i] : memref<4xf64>
    %b = memref.load %x[%c1] : memref<4xf64>
    %p = math.powf %a, %b : f64
    scf.reduce(%p : f64) {
    ^bb0(%l: f64, %m: f64):
      %s = arith.addf %l, %m : f64
      scf.reduce.return %s : f64
    }
  }
  return %r : f64
}

// CASE: stencil
// ARGS: [[0.5, 0.9, 1.1, 0.7, 1.3, 0.8, 0.2]]
func.func @f(%x: memref<7xf64>) -> f64 {
  %r = affine.parallel (%i) = (1) to (6) reduce ("addf") -> f64 {
    %a = affine.load %x[%i - 1] : memref<7xf64>
    %b = affine.load %x[%i + 1] : memref<7xf64>
    %p = math.powf %a, %b : f64
    affine.yield %p : f64
  }
  return %r : f64
}

// CASE: gathered_on_two_axes
// ARGS: [[0.5, 0.9, 1.1], [[0.1, 0.2], [0.3, 0.4], [0.5, 0.6]]]
func.func @f(%x: memref<3xf64>, %y: memref<3x2xf64>) -> f64 {
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : f64
  scf.forall (%i, %j) in (3, 2) {
    %product = arith.muli %i, %j : index
    %at = arith.remui %product, %c3 : index
    %a = memref.load %x[%at] : memref<3xf64>
    %b = memref.load %y[%i, %j] : memref<3x2xf64>
    %p = math.powf %a, %b : f64
    memref.store %p, %y[%i, %j] : memref<3x2xf64>
  }
  return %zero : f64
}

// CASE: product_maximum_and_sum
// ARGS: [[0.5, 0.0, 1.1, 0.7, 1.3], 0.6]
func.func @f(%x: memref<5xf64>, %k: f64) -> f64 {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c5 = arith.constant 5 : index
  %r:3 = scf.parallel (%i) = (%c1) to (%c5) step (%c2) init (%k, %k, %k) -> (f64, f64, f64) {
    %a = memref.load %x[%i] : memref<5xf64>
    %s = math.sin %a : f64
    scf.reduce(%s, %a, %s : f64, f64, f64) {
    ^bb0(%l: f64, %m: f64):
      %t = arith.mulf %l, %m : f64
      scf.reduce.return %t : f64
    }, {
    ^bb0(%l: f64, %m: f64):
      %t = arith.maximumf %l, %m : f64
      scf.reduce.return %t : f64
    }, {
    ^bb0(%l: f64, %m: f64):
      %t = arith.addf %m, %l : f64
      scf.reduce.return %t : f64
    }
  }
  %t = math.fma %r#1, %r#2, %r#0 : f64
  return %t : f64
}
