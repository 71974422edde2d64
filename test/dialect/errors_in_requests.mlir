// RUN: enzyme-opt %s --split-input-file --verify-diagnostics

// Every request is checked against its function as the file is read.

func.func @g(%x: f64) {
  // expected-error @below {{'enzyme.autodiff' refers to @h, which this module does not define}}
  enzyme.autodiff @h(%x) <
    activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_active>]
  > : (f64) -> f64
  return
}

// -----

memref.global @data : memref<f64>
func.func @g(%x: f64) {
  // expected-error @below {{'enzyme.autodiff' refers to @data, which is a 'memref.global' and not a function}}
  enzyme.autodiff @data(%x) <
    activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_active>]
  > : (f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @below {{'enzyme.autodiff' must have the type (f64, f64) -> (f64, f64)}}
  enzyme.autodiff @f(%x) <
    activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_active>]
  > : (f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @below {{'enzyme.autodiff' must have the type (f64) -> f64}}
  enzyme.autodiff @f(%x, %x) <
    activity = [#enzyme.activity<enzyme_const>], ret_activity = [#enzyme.activity<enzyme_const>]
  > : (f64, f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @below {{'enzyme.fwddiff' must have the type (f64, f64) -> f64}}
  enzyme.fwddiff @f(%x) <
    activity = [#enzyme.activity<enzyme_dup>], ret_activity = [#enzyme.activity<enzyme_dupnoneed>]
  > : (f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @below {{needs one entry in 'activity' for each argument: expected 1, found 0}}
  enzyme.fwddiff @f(%x) <activity = [], ret_activity = [#enzyme.activity<enzyme_dup>]> : (f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @below {{needs one entry in 'ret_activity' for each result: expected 1, found 2}}
  enzyme.fwddiff @f(%x) <
    activity = [#enzyme.activity<enzyme_dup>],
    ret_activity = [#enzyme.activity<enzyme_dup>, #enzyme.activity<enzyme_dup>]
  > : (f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @below {{'enzyme.fwddiff' cannot take argument #0, of type f64, as enzyme_active}}
  enzyme.fwddiff @f(%x) <
    activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_const>]
  > : (f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @below {{'enzyme.fwddiff' cannot take result #0, of type f64, as enzyme_activenoneed}}
  enzyme.fwddiff @f(%x) <
    activity = [#enzyme.activity<enzyme_const>], ret_activity = [#enzyme.activity<enzyme_activenoneed>]
  > : (f64) -> ()
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @below {{'enzyme.autodiff' cannot take argument #0, of type f64, as enzyme_dup}}
  // expected-note @unknown {{passed by value cannot receive a gradient}}
  enzyme.autodiff @f(%x, %x) <
    activity = [#enzyme.activity<enzyme_dup>], ret_activity = [#enzyme.activity<enzyme_const>]
  > : (f64, f64) -> f64
  return
}

// -----

func.func private @m(memref<?xf64>)
func.func @g(%m: memref<?xf64>) {
  // expected-error @below {{cannot take argument #0, of type memref<?xf64>, as enzyme_active}}
  // expected-hint @unknown {{use enzyme_dup and pass a shadow}}
  enzyme.autodiff @m(%m) <
    activity = [#enzyme.activity<enzyme_active>], ret_activity = []
  > : (memref<?xf64>) -> memref<?xf64>
  return
}

// -----

func.func private @u(tuple<f64>)
func.func @g(%u: tuple<f64>) {
  // expected-error @below {{'enzyme.autodiff' cannot take argument #0, of type tuple<f64>, as enzyme_active}}
  // expected-note @unknown {{what the derivative of this type is}}
  enzyme.autodiff @u(%u) <activity = [#enzyme.activity<enzyme_active>], ret_activity = []> : (tuple<f64>) -> tuple<f64>
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @below {{'enzyme.fwddiff' needs a width of at least 1, not 0}}
  enzyme.fwddiff @f(%x) <
    activity = [#enzyme.activity<enzyme_const>], ret_activity = [#enzyme.activity<enzyme_const>]
  > {width = 0} : (f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @below {{'enzyme.fwddiff' needs 'width' to be an integer}}
  enzyme.fwddiff @f(%x) <
    activity = [#enzyme.activity<enzyme_const>], ret_activity = [#enzyme.activity<enzyme_const>]
  > {width = true} : (f64) -> f64
  return
}

// -----

func.func private @m(memref<?xf64>)
func.func @g(%m: memref<?xf64>) {
  // expected-error @below {{'enzyme.fwddiff' must have the type (memref<?xf64>, memref<2x?xf64>) -> ()}}
  enzyme.fwddiff @m(%m, %m) <
    activity = [#enzyme.activity<enzyme_dup>], ret_activity = []
  > {width = 2} : (memref<?xf64>, memref<?xf64>) -> ()
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @below {{'enzyme.fwddiff' needs the attribute 'activity': an array of #enzyme.activity}}
  enzyme.fwddiff @f(%x) : (f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @below {{'enzyme.fwddiff' needs 'activity' to be an array of #enzyme.activity}}
  enzyme.fwddiff @f(%x) {activity = [1]} : (f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%i: index) {
  // expected-error @below {{'enzyme.jacobian' must have the type (f64) -> f64}}
  enzyme.jacobian @f(%i) <
    activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_active>]
  > : (index) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%t: tensor<2xf64>) {
  // expected-error @below {{'enzyme.batch' must have the type (tensor<3xf64>) -> f64}}
  enzyme.batch @f(%t) <batch_shape = [3]> : (tensor<2xf64>) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%t: tensor<2xf64>) {
  // expected-error @below {{needs 'batch_shape' to be an array<i64: ...> of sizes that are not negative}}
  enzyme.batch @f(%t) <batch_shape = [-2]> : (tensor<2xf64>) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @below {{must have the type (f64) -> (f64, !enzyme.Tape)}}
  enzyme.autodiff_split_mode.primal @f(%x) <
    activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_active>]
  > : (f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @below {{must have the type (f64, !enzyme.Tape) -> f64}}
  enzyme.autodiff_split_mode.reverse @f(%x) <
    activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_active>]
  > : (f64) -> f64
  return
}

// -----

func.func @g() {
  // expected-error @below {{'enzyme.fwddiff_region' needs a body that ends in 'enzyme.yield'}}
  enzyme.fwddiff_region() {} <activity = [], ret_activity = []> : () -> ()
  return
}

// -----

func.func @g(%x: f64) {
  // expected-error @below {{'enzyme.fwddiff_region' must have the type () -> (f64, f64)}}
  enzyme.fwddiff_region() { enzyme.yield %x : f64 } <
    activity = [], ret_activity = [#enzyme.activity<enzyme_dup>]
  > : () -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @below {{'impulse.sample' refers to @h, which this module does not define}}
  impulse.sample @f(%x) <logpdf = @h> : (f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%i: index) {
  // expected-error @below {{'impulse.simulate' must have the type (f64) -> f64}}
  impulse.simulate @f(%i) <selection = []> : (index) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @below {{'impulse.simulate' needs 'selection' to be an array of arrays of #impulse.symbol}}
  impulse.simulate @f(%x) <selection = [1]> : (f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g() {
  // expected-error @below {{'impulse.generate' must be given a tensor of constraints}}
  "impulse.generate"() {fn = @f, selection = [], constrained_addresses = []} : () -> f64
  return
}
