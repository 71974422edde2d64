// RUN: enzyme-opt %s --split-input-file --verify-diagnostics --convert-enzyme-to-memref

// Ops of the dialect that have no form in stock MLIR.

func.func @f(%x: f64) -> f64 {
  // expected-error @below {{'enzyme.placeholder' has no value to lower}}
  %r = "enzyme.placeholder"() : () -> f64
  return %r : f64
}

// -----

func.func @f(%t: tuple<f64>) {
  // expected-error @below {{'enzyme.dump' cannot print a tuple<f64>}}
  %same = enzyme.dump %t <label = "t"> : (tuple<f64>) -> tuple<f64>
  return
}

// -----

func.func private @printf(f64)
func.func @f(%x: f64) -> f64 {
  // expected-error @below {{'enzyme.dump' needs C's printf, and @printf is something else}}
  %r = enzyme.dump %x <label = "x"> : (f64) -> f64
  return %r : f64
}
