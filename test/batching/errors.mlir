// RUN: enzyme-opt %s --split-input-file --verify-diagnostics --enzyme-pipeline

// Widths, batches and Jacobians that cannot be built.

func.func @f(%x: f64) -> f64 { return %x : f64 }
!lanes = tensor<1000000000000xf64>
func.func @g(%x: f64, %dx: !lanes) {
  // expected-error @below {{the 'width' can be at most}}
  %dy = enzyme.fwddiff @f(%x, %dx) <
    activity = [#enzyme.activity<enzyme_dup>],
    ret_activity = [#enzyme.activity<enzyme_dupnoneed>], width = 1000000000000
  > : (f64, !lanes) -> !lanes
  return
}

// -----

func.func @f(%x: f64) -> f64 { return %x : f64 }
func.func @g(%xs: tensor<2xf64>) {
  // expected-error @below {{result #0 of 'f' may differ from lane to lane}}
  %y = enzyme.batch @f(%xs) <batch_shape = [2]> : (tensor<2xf64>) -> f64
  return
}

// -----

memref.global "private" @shared : memref<f64> = dense<0.0>
func.func @f(%cell: memref<f64>) -> memref<f64> {
  %shared = memref.get_global @shared : memref<f64>
  return %shared : memref<f64>
}
func.func @g(%cells: memref<2xf64>) {
  // expected-error @below {{which may refer to memory that exists already}}
  %same = enzyme.batch @f(%cells) <batch_shape = [2]> : (memref<2xf64>) -> memref<2xf64>
  return
}

// -----

func.func @f(%x: f64) -> f64 { return %x : f64 }
func.func @g(%x: f64) {
  // expected-error @below {{no operand tells how many lanes this batch has}}
  %ys = enzyme.batch @f(%x) <batch_shape = [-9223372036854775808]> : (f64) -> tensor<?xf64>
  return
}

// -----

func.func @f(%x: f64) -> f64 { return %x : f64 }
func.func @g(%x: f64) {
  // expected-error @below {{needs an argument and a result that are not constant}}
  %j = enzyme.jacobian @f(%x) <
    activity = [#enzyme.activity<enzyme_const>], ret_activity = [#enzyme.activity<enzyme_active>]
  > : (f64) -> f64
  return
}

// -----

func.func @f(%z: complex<f64>) -> complex<f64> { return %z : complex<f64> }
func.func @g(%z: complex<f64>) {
  // expected-error @below {{works on real numbers and ranked tensors of them, not on complex<f64>}}
  %j = enzyme.jacobian @f(%z) <
    activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_active>]
  > : (complex<f64>) -> complex<f64>
  return
}

// -----

func.func @f(%x: f64, %cell: memref<f64>) -> f64 {
  memref.store %x, %cell[] : memref<f64>
  return %x : f64
}
func.func @g(%x: f64, %cell: memref<f64>) {
  // expected-error @below {{runs 'f' several times, and that changes memory}}
  %j = enzyme.jacobian @f(%x, %cell) <
    activity = [#enzyme.activity<enzyme_active>, #enzyme.activity<enzyme_const>],
    ret_activity = [#enzyme.activity<enzyme_active>]
  > : (f64, memref<f64>) -> f64
  return
}

// -----

func.func @f(%x: f64) -> f64 { return %x : f64 }
func.func @g(%x: f64) {
  // expected-error @below {{needs the 'mode' "forward" or "reverse"}}
  %j = enzyme.jacobian @f(%x) <
    activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_active>]
  > {mode = "sideways"} : (f64) -> f64
  return
}

// -----

func.func @g(%cell: memref<f64>) {
  // expected-error @below {{makes ranked tensors, and cannot make a memref<2xf64>}}
  %both = enzyme.concat(%cell, %cell) : (memref<f64>, memref<f64>) -> memref<2xf64>
  return
}

// -----

func.func @g(%rows: memref<2x3xf64, strided<[8, 2]>>) {
  // expected-error @below {{cannot take a lane of type memref<3xf64>}}
  %row = enzyme.extract %rows[1] : (memref<2x3xf64, strided<[8, 2]>>) -> memref<3xf64>
  return
}
