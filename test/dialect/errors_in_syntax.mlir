// RUN: enzyme-opt %s --split-input-file --verify-diagnostics

// The reader reports mistakes in the dialect's own syntax.

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @below {{a dense array cannot hold 'index'}}
  // expected-hint @unknown {{use array<i64: ...> or array<f64: ...>}}
  enzyme.batch @f(%x) {batch_shape = array<index: 2>} : (f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @below {{unknown op 'enzyme.autodif'}}
  // expected-hint @unknown {{did you mean 'enzyme.autodiff'?}}
  enzyme.autodif @f(%x) : (f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @below {{unknown op 'enzyme.sample'}}
  // expected-hint @unknown {{it is now 'impulse.sample'}}
  enzyme.sample @f(%x) : (f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @below {{'impulse.mh' is not supported}}
  impulse.mh @f(%x) : (f64) -> f64
  return
}

// -----

func.func @g(%c: !enzyme.Cache<f64>) {
  // expected-error @below {{'enzyme.get' has no custom syntax}}
  enzyme.get %c : f64
  return
}

// -----

func.func @g(%x: f64) {
  // expected-error @below {{expected a symbol such as @f, found '('}}
  enzyme.autodiff (%x) : (f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @below {{'enzyme.autodiff' has no attribute 'widht'}}
  // expected-hint @unknown {{did you mean 'width'?}}
  enzyme.autodiff @f(%x) <widht = 2> : (f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @below {{this attribute is given twice}}
  enzyme.autodiff @f(%x) <width = 2> {width = 2} : (f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @+2 {{expected one of enzyme_active, enzyme_dup, enzyme_const, enzyme_dupnoneed,}}
  enzyme.autodiff @f(%x) <
    activity = [#enzyme.activity<enzyme_duplicated>], ret_activity = [#enzyme.activity<enzyme_const>]
  > : (f64) -> f64
  return
}

// -----

func.func @g(%x: f64, %i: index, %m: memref<?xf64>) {
  // expected-error @below {{expected one of not_atomic, unordered, monotonic, acquire, release, acq_rel, seq_cst, found}}
  enzyme.atomic_rmw addf %x, %m[%i] relaxed : (f64, memref<?xf64>) -> f64
  return
}

// -----

func.func @g() {
  // expected-error @below {{unknown type '!enzyme.ShadowedGradient'}}
  "enzyme.init"() : () -> !enzyme.ShadowedGradient<f64>
  return
}

// -----

func.func @g() {
  // expected-error @below {{expected base attribute 'builtin.type' but got 'builtin.integer'}}
  "enzyme.init"() : () -> !enzyme.Cache<1>
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @below {{expected ')', found ']'}}
  enzyme.autodiff @f(%x] : (f64) -> f64
  return
}

// -----

func.func @g(%x: f64) {
  // expected-error @below {{'enzyme.dump' needs 'label' to be a string in UTF-8}}
  "enzyme.dump"(%x) {label = "\FF"} : (f64) -> f64
  return
}

// -----

// expected-error @below {{'func' is a dialect, and not the name of an op}}
"func"() : () -> ()

// -----

// expected-error @below {{these escapes do not spell UTF-8 text}}
func.func private @"\FF"()
