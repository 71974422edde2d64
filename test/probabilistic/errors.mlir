// RUN: enzyme-opt %s --split-input-file --verify-diagnostics --expand-impulse

// A run must fit its generative function, and each choice must be one that can be traced.

func.func private @draw(i64) -> (i64, f64)
func.func private @score(f64) -> f64
func.func @model(%state: i64) -> i64 {
  %next, %x = impulse.sample @draw(%state) <logpdf = @score, symbol = <1>> : (i64) -> (i64, f64)
  return %next : i64
}
func.func @run(%state: i64) {
  // expected-error @below {{'selection' names the address [2], where there is no choice}}
  %r:3 = impulse.simulate @model(%state) <selection = [[#impulse.symbol<2>]]> : (i64) -> (tensor<1x1xf64>, f64, i64)
  return
}

// -----

func.func @model(%state: i64) -> i64 { return %state : i64 }
func.func @run(%state: i64) {
  // expected-error @below {{must give a trace, a float weight, and the results of 'model'}}
  %weight = impulse.simulate @model(%state) <selection = []> : (i64) -> f64
  return
}

// -----

func.func @model(%state: i64) -> i64 { return %state : i64 }
func.func @run(%state: i64) {
  // expected-error @below {{the choices of 'selection' go in a tensor of floats, not in i64}}
  %r:3 = impulse.simulate @model(%state) <selection = []> : (i64) -> (i64, f64, i64)
  return
}

// -----

func.func @model(%state: i64) -> i64 { return %state : i64 }
func.func @run(%state: i64) {
  // expected-error @below {{'selection' needs a tensor<1x0xf64>, not tensor<1x2xf64>}}
  %r:3 = impulse.simulate @model(%state) <selection = []> : (i64) -> (tensor<1x2xf64>, f64, i64)
  return
}

// -----

llvm.func @model(i64) -> i64
func.func @run(%state: i64) {
  // expected-error @below {{the model of 'impulse.simulate' must be a 'func.func'}}
  %r:3 = impulse.simulate @model(%state) <selection = []> : (i64) -> (tensor<1x0xf64>, f64, i64)
  return
}

// -----

func.func @model() { return }
func.func @run() {
  // expected-error @below {{must take its random state first, and return it first}}
  %r:2 = impulse.simulate @model() <selection = []> : () -> (tensor<1x0xf64>, f64)
  return
}

// -----

func.func private @draw(i64) -> (i64, f64)
func.func private @score(f64) -> f64
func.func @model(%state: i64) -> i64 {
  affine.for %i = 0 to 2 {
    %next, %x = impulse.sample @draw(%state) <logpdf = @score, symbol = <1>> : (i64) -> (i64, f64)
  }
  return %state : i64
}
func.func @run(%state: i64) {
  // expected-error @below {{which one run may visit several times}}
  %r:3 = impulse.simulate @model(%state) <selection = [[#impulse.symbol<1>]]> : (i64) -> (tensor<1x1xf64>, f64, i64)
  return
}

// -----

func.func private @draw(i64) -> (i64, f64)
func.func private @score(f64) -> f64
func.func @model(%state: i64) -> i64 {
  %next, %x = impulse.sample @draw(%state) <logpdf = @score, symbol = <1>> : (i64) -> (i64, f64)
  return %next : i64
}
func.func @run(%state: i64) {
  // expected-error @below {{whose value is not f32 or a tensor of it}}
  %r:3 = impulse.simulate @model(%state) <selection = [[#impulse.symbol<1>]]> : (i64) -> (tensor<1x1xf32>, f64, i64)
  return
}

// -----

func.func private @draw(i64) -> (i64, f64)
func.func private @count(i64) -> (i64, i32)
func.func private @score(f64) -> f64
func.func private @score_count(i32) -> f64
func.func @model(%state: i64) -> i64 {
  // expected-note @below {{this is the other}}
  %next, %x = impulse.sample @draw(%state) <logpdf = @score, symbol = <1>> : (i64) -> (i64, f64)
  // expected-error @below {{two choices at one address have different types}}
  %last, %n = impulse.sample @count(%next) <logpdf = @score_count, symbol = <1>> : (i64) -> (i64, i32)
  return %last : i64
}
func.func @run(%state: i64) {
  %r:3 = impulse.simulate @model(%state) <selection = [[#impulse.symbol<1>]]> : (i64) -> (tensor<1x1xf64>, f64, i64)
  return
}

// -----

func.func private @draw(i64) -> (i64, f64)
func.func @model(%state: i64) -> i64 {
  affine.parallel (%i) = (0) to (2) {
    // expected-error @below {{cannot trace a choice that is made inside 'affine.parallel'}}
    %next, %x = impulse.sample @draw(%state) : (i64) -> (i64, f64)
  }
  return %state : i64
}
func.func @run(%state: i64) {
  %r:3 = impulse.simulate @model(%state) <selection = []> : (i64) -> (tensor<1x0xf64>, f64, i64)
  return
}

// -----

func.func private @draw(i64) -> (i64, f64)
func.func @model(%state: i64) -> i64 {
  // expected-error @below {{a model cannot be traced through a function value}}
  %itself = func.constant @model : (i64) -> i64
  %next, %x = impulse.sample @draw(%state) : (i64) -> (i64, f64)
  return %next : i64
}
func.func @run(%state: i64) {
  %r:3 = impulse.simulate @model(%state) <selection = []> : (i64) -> (tensor<1x0xf64>, f64, i64)
  return
}

// -----

func.func private @draw(i64) -> (i64, f64)
func.func @model(%state: i64) -> i64 {
  // expected-error @below {{the logpdf 'draw' must take (f64) and return one float}}
  %next, %x = impulse.sample @draw(%state) <logpdf = @draw> : (i64) -> (i64, f64)
  return %next : i64
}
func.func @run(%state: i64) {
  %r:3 = impulse.simulate @model(%state) <selection = []> : (i64) -> (tensor<1x0xf64>, f64, i64)
  return
}

// -----

llvm.func @score(f64) -> f64
func.func private @draw(i64) -> (i64, f64)
func.func @model(%state: i64) -> i64 {
  // expected-error @below {{the logpdf of 'impulse.sample' must be a 'func.func'}}
  %next, %x = impulse.sample @draw(%state) <logpdf = @score> : (i64) -> (i64, f64)
  return %next : i64
}
func.func @run(%state: i64) {
  %r:3 = impulse.simulate @model(%state) <selection = []> : (i64) -> (tensor<1x0xf64>, f64, i64)
  return
}
