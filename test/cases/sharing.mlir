// Parallel loops whose bodies do more than load cells: tiles of tensors, vectors, copies, while loops and calls.

// CASE: tiles_of_a_tensor
// ARGS: [[0.5, 0.9, 1.1, 0.7, 1.3], [0.8, 0.6]]
func.func @f(%x: tensor<5xf64>, %w: tensor<2xf64>) -> f64 {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %y = scf.forall (%i) in (3) shared_outs(%out = %x) -> tensor<5xf64> {
    %at = affine.apply affine_map<(i) -> (2 * i)>(%i)
    %size = affine.min affine_map<(i) -> (2, 5 - 2 * i)>(%i)
    %part = tensor.extract_slice %out[%at] [%size] [1] : tensor<5xf64> to tensor<?xf64>
    %k = tensor.extract %w[%c1] : tensor<2xf64>
    %ks = tensor.splat %k[%size] : tensor<?xf64>
    %e = math.powf %part, %ks : tensor<?xf64>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %e into %out[%at] [%size] [1] : tensor<?xf64> into tensor<5xf64>
    }
  }
  %a = tensor.extract %y[%c1] : tensor<5xf64>
  %b = tensor.extract %y[%c4] : tensor<5xf64>
  %r = arith.mulf %a, %b : f64
  return %r : f64
}

// CASE: rows_times_a_whole_tensor
// ARGS: [[[0.5, 0.9], [1.1, 0.7], [0.3, 0.4]], [[0.8, 0.6], [0.2, 1.2]]]
func.func @f(%a: tensor<3x2xf64>, %b: tensor<2x2xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %y = scf.forall (%i) = (0) to (3) step (2) shared_outs(%out = %a) -> tensor<3x2xf64> {
    %row = tensor.extract_slice %a[%i, 0] [1, 2] [1, 1] : tensor<3x2xf64> to tensor<2xf64>
    %p = linalg.vecmat ins(%row, %b : tensor<2xf64>, tensor<2x2xf64>) outs(%row : tensor<2xf64>) -> tensor<2xf64>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %p into %out[%i, 0] [1, 2] [1, 1] : tensor<2xf64> into tensor<3x2xf64>
    }
  }
  %p = tensor.extract %y[%c0, %c1] : tensor<3x2xf64>
  %q = tensor.extract %y[%c1, %c0] : tensor<3x2xf64>
  %s = tensor.extract %y[%c2, %c0] : tensor<3x2xf64>
  %r = math.fma %p, %q, %s : f64
  return %r : f64
}

// CASE: vectors_and_copies_of_own_rows
// ARGS: [[[0.5, 0.9], [1.1, 0.7]], [[0.0, 0.0], [0.0, 0.0]], [0.8, 0.6, 0.3]]
func.func @f(%x: memref<2x2xf64>, %y: memref<2x2xf64>, %t: tensor<3xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %k = vector.transfer_read %t[%c0], %zero : tensor<3xf64>, vector<2xf64>
  scf.forall (%i) in (2) {
    %row = memref.subview %x[%i, 0] [1, 2] [1, 1] : memref<2x2xf64> to memref<2xf64, strided<[1], offset: ?>>
    %kept = memref.alloc() : memref<2xf64>
    memref.copy %row, %kept : memref<2xf64, strided<[1], offset: ?>> to memref<2xf64>
    %a = vector.load %kept[%c0] : memref<2xf64>, vector<2xf64>
    memref.dealloc %kept : memref<2xf64>
    %b = vector.load %x[%i, %c0] : memref<2x2xf64>, vector<2xf64>
    %c = vector.transfer_read %t[%i], %zero : tensor<3xf64>, vector<2xf64>
    %ab = arith.mulf %a, %b : vector<2xf64>
    %p = math.fma %c, %k, %ab : vector<2xf64>
    vector.store %p, %y[%i, %c0] : memref<2x2xf64>, vector<2xf64>
  }
  return %zero : f64
}

// CASE: a_matrix_for_all
// ARGS: [[[0.5, 0.9], [1.1, 0.7]], [[0.1, 0.2], [0.3, 0.4]]]
func.func @f(%a: memref<2x2xf64>, %y: memref<2x2xf64>) -> f64 {
  %zero = arith.constant 0.0 : f64
  %c0 = arith.constant 0 : index
  scf.forall (%i) in (2) {
    %v = memref.alloc() : memref<2xf64>
    %w = memref.alloc() : memref<2xf64>
    %row = memref.subview %y[%i, 0] [1, 2] [1, 1] : memref<2x2xf64> to memref<2xf64, strided<[1], offset: ?>>
    memref.copy %row, %v : memref<2xf64, strided<[1], offset: ?>> to memref<2xf64>
    %first = vector.load %a[%c0, %c0] : memref<2x2xf64>, vector<2xf64>
    vector.store %first, %w[%c0] : memref<2xf64>, vector<2xf64>
    linalg.matvec ins(%a, %v : memref<2x2xf64>, memref<2xf64>) outs(%w : memref<2xf64>)
    memref.copy %w, %row : memref<2xf64> to memref<2xf64, strided<[1], offset: ?>>
    memref.dealloc %v : memref<2xf64>
    memref.dealloc %w : memref<2xf64>
  }
  return %zero : f64
}

// CASE: while_in_place
// ARGS: [[1.5, 0.9, 1.1], 1.3]
func.func @f(%x: memref<3xf64>, %k: f64) -> f64 {
  %limit = arith.constant 1.2 : f64
  scf.forall (%i) in (3) {
    %a = memref.load %x[%i] : memref<3xf64>
    %b = scf.while (%p = %a) : (f64) -> f64 {
      %small = arith.cmpf olt, %p, %limit : f64
      scf.condition(%small) %p : f64
    } do {
    ^bb0(%p: f64):
      %q = arith.mulf %p, %k : f64
      scf.yield %q : f64
    }
    memref.store %b, %x[%i] : memref<3xf64>
  }
  return %k : f64
}

// CASE: call_that_reads_neighbours
// ARGS: [[0.5, 0.9, 1.1], 3]
func.func @pair(%x: memref<3xf64>, %i: index) -> f64 attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %a = memref.load %x[%i] : memref<3xf64>
  %b = memref.load %x[%c0] : memref<3xf64>
  %p = math.powf %a, %b : f64
  return %p : f64
}
func.func @f(%x: memref<3xf64>, %n: index) -> f64 {
  %r = affine.parallel (%i) = (0) to (symbol(%n)) reduce ("addf") -> f64 {
    %p = func.call @pair(%x, %i) : (memref<3xf64>, index) -> f64
    affine.yield %p : f64
  }
  %s = math.sin %r : f64
  return %s : f64
}

// CASE: call_on_own_row
// ARGS: [[[0.5, 0.9], [1.1, 0.7]]]
func.func @step(%row: memref<2xf64, strided<[1], offset: ?>>) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.load %row[%c0] : memref<2xf64, strided<[1], offset: ?>>
  %b = memref.load %row[%c1] : memref<2xf64, strided<[1], offset: ?>>
  %p = arith.mulf %a, %b : f64
  memref.store %p, %row[%c0] : memref<2xf64, strided<[1], offset: ?>>
  return
}
func.func @f(%x: memref<2x2xf64>) -> f64 {
  %zero = arith.constant 0.0 : f64
  scf.forall (%i) in (2) {
    %row = memref.subview %x[%i, 0] [1, 2] [1, 1] : memref<2x2xf64> to memref<2xf64, strided<[1], offset: ?>>
    func.call @step(%row) : (memref<2xf64, strided<[1], offset: ?>>) -> ()
  }
  return %zero : f64
}
