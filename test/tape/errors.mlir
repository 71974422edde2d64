// RUN: enzyme-opt %s --split-input-file --verify-diagnostics --convert-enzyme-to-memref

// Stacks that are used wrongly, or that cannot be lowered.

func.func @g(%tape: !enzyme.Tape) -> f64 {
  // expected-note @below {{it is used up here}}
  "enzyme.release"(%tape) : (!enzyme.Tape) -> ()
  // expected-error @below {{this uses a tape or a stack that has been freed}}
  %r = "enzyme.pop"(%tape) : (!enzyme.Tape) -> f64
  return %r : f64
}

// -----

func.func @f(%tape: !enzyme.Tape, %t: tuple<f64>) {
  // expected-error @below {{needs to keep a value of type tuple<f64> in memory, and its layout is unknown}}
  "enzyme.push"(%tape, %t) : (!enzyme.Tape, tuple<f64>) -> ()
  return
}

// -----

// expected-error @below {{cannot lower tensor<2x!enzyme.Tape>: it holds a stack or a slot}}
func.func private @f(tensor<2x!enzyme.Tape>)

// -----

// The second iteration would release it again.
func.func @f(%tape: !enzyme.Tape) {
  affine.for %i = 0 to 2 {
    // expected-error @below {{this uses a tape or a stack that has been freed}}
    "enzyme.release"(%tape) : (!enzyme.Tape) -> ()
  }
  return
}
