// RUN: enzyme-opt %s --split-input-file --verify-diagnostics

// The dialect's small ops are checked as the file is read.

func.func @g() {
  // expected-error @below {{must make an !enzyme.Gradient, !enzyme.Cache or !enzyme.Tape, not f64}}
  "enzyme.init"() : () -> f64
  return
}

// -----

func.func @g(%c: !enzyme.Cache<f64>) {
  // expected-error @below {{'enzyme.get' needs an !enzyme.Gradient, not !enzyme.Cache<f64>}}
  "enzyme.get"(%c) : (!enzyme.Cache<f64>) -> f64
  return
}

// -----

func.func @g(%c: !enzyme.Cache<f64>) {
  // expected-error @below {{'enzyme.pop' must have the type (!enzyme.Cache<f64>) -> f64}}
  "enzyme.pop"(%c) : (!enzyme.Cache<f64>) -> f32
  return
}

// -----

func.func @g(%i: index, %c: !enzyme.Cache<f64>) {
  // expected-error @below {{'enzyme.push' must have the type (!enzyme.Cache<f64>, f64) -> ()}}
  "enzyme.push"(%c, %i) : (!enzyme.Cache<f64>, index) -> ()
  return
}

// -----

func.func @g(%c: !enzyme.Cache<f64>) {
  // expected-error @below {{op expects exactly 2 operands, but got 1}}
  "enzyme.push"(%c) : (!enzyme.Cache<f64>) -> ()
  return
}

// -----

func.func @g(%x: f64) {
  // expected-error @below {{'enzyme.release' needs an !enzyme.Cache or !enzyme.Tape, not f64}}
  "enzyme.release"(%x) : (f64) -> ()
  return
}

// -----

func.func @g(%x: f64) {
  // expected-error @below {{'enzyme.ignore_derivatives' must have the type (f64) -> f64}}
  enzyme.ignore_derivatives %x : f64 -> f32
  return
}

// -----

func.func @g(%x: f64) {
  // expected-error @below {{'enzyme.broadcast' must have the type (f64) -> tensor<2xf64>}}
  "enzyme.broadcast"(%x) {shape = array<i64: 2>} : (f64) -> f64
  return
}

// -----

func.func @g(%x: f64, %i: index) {
  // expected-error @below {{'enzyme.concat' must have the type (f64, f64) -> tensor<2xf64>}}
  enzyme.concat(%x, %i) : (f64, index) -> tensor<2xf64>
  return
}

// -----

func.func @g(%t: tensor<2xf64>) {
  // expected-error @below {{'enzyme.extract' cannot take lane 2 of tensor<2xf64>}}
  enzyme.extract %t[2] : (tensor<2xf64>) -> f64
  return
}

// -----

func.func @g(%t: tensor<2xf64>) {
  // expected-error @below {{'enzyme.extract' cannot take a lane of type f32 from tensor<2xf64>}}
  enzyme.extract %t[1] : (tensor<2xf64>) -> f32
  return
}

// -----

func.func @g(%i: index, %m: memref<?xf64>) {
  // expected-error @below {{'enzyme.load' must have the type (memref<?xf64>, index, index) -> f64}}
  enzyme.load %m[] ([%i]) : memref<?xf64>
  return
}

// -----

func.func @g(%i: index, %m: memref<?xf64>) {
  // expected-error @below {{needs 'static_sizes' to be an array<i64: ...> of sizes that are not negative}}
  "enzyme.load"(%m, %i) {static_sizes = array<i64: -4>} : (memref<?xf64>, index) -> f64
  return
}

// -----

func.func @g(%t: tensor<2xf64>) {
  // expected-error @below {{'enzyme.fill_zero' needs a ranked memref as operand #0}}
  enzyme.fill_zero %t : tensor<2xf64>
  return
}

// -----

func.func @g(%x: f64, %i: index, %m: memref<?xf64>) {
  // expected-error @below {{'enzyme.atomic_rmw' cannot apply addi to f64}}
  enzyme.atomic_rmw addi %x, %m[%i] monotonic : (f64, memref<?xf64>) -> f64
  return
}

// -----

func.func @g(%x: f64) {
  // expected-error @below {{'enzyme.binomial_progress' needs integers or tensors of integers, not f64}}
  enzyme.binomial_progress %x, %x : f64
  return
}

// -----

func.func @g() {
  // expected-error @below {{'enzyme.yield' must end the body of an op of the enzyme dialect}}
  scf.execute_region { enzyme.yield }
  return
}

// -----

func.func @g(%x: f64) {
  // expected-error @below {{needs 'shape' to be an array<i64: ...> of sizes that are not negative}}
  "enzyme.broadcast"(%x) {shape = array<i64: -2>} : (f64) -> f64
  return
}

// -----

func.func @g() {
  // expected-error @below {{'enzyme.concat' needs at least one operand}}
  enzyme.concat() : () -> tensor<0xf64>
  return
}

// -----

func.func @g(%x: f64) {
  // expected-error @below {{'enzyme.extract' needs an operand with a leading dimension, not f64}}
  enzyme.extract %x[0] : (f64) -> f64
  return
}

// -----

func.func @g(%x: f64, %i: index, %m: memref<?xf64>) {
  // expected-error @below {{needs a map with one result for each dimension of memref<?xf64>}}
  enzyme.affine_atomic_rmw addf %x, %m, (affine_map<(i) -> (i, i)>) [%i] monotonic : (f64, memref<?xf64>) -> f64
  return
}

// -----

func.func @g(%x: f64, %i: index, %m: memref<?xf64>) {
  // expected-error @below {{'enzyme.atomic_rmw' has an unknown 'kind' or 'ordering'}}
  "enzyme.atomic_rmw"(%x, %m, %i) {kind = 99, ordering = 2} : (f64, memref<?xf64>, index) -> f64
  return
}
