// RUN: enzyme-opt %s --split-input-file --verify-diagnostics --enzyme

// These requests have the right types, but cannot be served.

func.func @relay(%from: memref<f64>, %to: memref<f64>, %x: f64) -> f64 {
  memref.store %x, %to[] : memref<f64>
  %r = memref.load %from[] : memref<f64>
  return %r : f64
}
func.func @g(%cell: memref<f64>, %shadow: memref<f64>, %x: f64) {
  // expected-error @below {{constant argument #1 is written, and is the same buffer as argument #0}}
  %dx = enzyme.autodiff @relay(%cell, %shadow, %cell, %x, %x) <
    activity = [#enzyme.activity<enzyme_dup>, #enzyme.activity<enzyme_const>, #enzyme.activity<enzyme_active>],
    ret_activity = [#enzyme.activity<enzyme_activenoneed>]
  > : (memref<f64>, memref<f64>, memref<f64>, f64, f64) -> f64
  return
}

// -----

// expected-error @below {{constant argument #0, which the function hands to its caller}}
func.func @same(%cell: memref<f64>) -> memref<f64> {
  return %cell : memref<f64>
}
func.func @g(%cell: memref<f64>) {
  %shadow = enzyme.fwddiff @same(%cell) <
    activity = [#enzyme.activity<enzyme_const>], ret_activity = [#enzyme.activity<enzyme_dupnoneed>]
  > : (memref<f64>) -> memref<f64>
  return
}

// -----

func.func @f(%x: f64) -> f64 { return %x : f64 }
func.func @g(%x: f64) {
  // expected-error @below {{split mode cannot have a 'width' above 1}}
  %tape = enzyme.autodiff_split_mode.primal @f(%x) <
    activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_activenoneed>], width = 2
  > : (f64) -> !enzyme.Tape
  return
}

// -----

!pair = !llvm.struct<(f64, f64)>
llvm.func @f(%pair: !pair) -> f64 {
  %r = llvm.extractvalue %pair[0] : !pair
  llvm.return %r : f64
}
func.func @g(%pair: !pair) {
  // expected-error @below {{cannot take or return an LLVM struct here}}
  %tape = enzyme.autodiff_split_mode.primal @f(%pair) <
    activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_activenoneed>]
  > : (!pair) -> !enzyme.Tape
  return
}

// -----

// expected-error @below {{cannot make the zero of 'tensor<*xf64>', which has no rank}}
func.func @f(%t: tensor<*xf64>, %x: f64) -> f64 { return %x : f64 }
func.func @g(%t: tensor<*xf64>, %x: f64) {
  %dt = enzyme.autodiff @f(%t, %x, %x) <
    activity = [#enzyme.activity<enzyme_active>, #enzyme.activity<enzyme_const>],
    ret_activity = [#enzyme.activity<enzyme_activenoneed>]
  > : (tensor<*xf64>, f64, f64) -> tensor<*xf64>
  return
}

// -----

// With atomic_add, each addition to a shadow must be one that the machine can make atomically.
!cell = memref<complex<f64>>
func.func @f(%cell: !cell) -> f64 {
  // expected-error @below {{cannot add to a cell of type 'complex<f64>' atomically}}
  %z = memref.load %cell[] : !cell
  %r = complex.re %z : complex<f64>
  return %r : f64
}
func.func @g(%cell: !cell, %shadow: !cell, %seed: f64) {
  enzyme.autodiff @f(%cell, %shadow, %seed) <
    activity = [#enzyme.activity<enzyme_dup>],
    ret_activity = [#enzyme.activity<enzyme_activenoneed>], atomic_add = true
  > : (!cell, !cell, f64) -> ()
  return
}

// -----

func.func @relay(%from: memref<f64>, %to: memref<f64>, %x: f64) -> f64 {
  memref.store %x, %to[] : memref<f64>
  %r = memref.load %from[] : memref<f64>
  return %r : f64
}
func.func @g(%cell: memref<f64>, %x: f64) {
  // expected-error @below {{the same buffer as argument #0}}
  %tape = enzyme.autodiff_split_mode.primal @relay(%cell, %cell, %x) <
    activity = [#enzyme.activity<enzyme_const>, #enzyme.activity<enzyme_const>, #enzyme.activity<enzyme_active>],
    ret_activity = [#enzyme.activity<enzyme_activenoneed>]
  > : (memref<f64>, memref<f64>, f64) -> !enzyme.Tape
  return
}
