// RUN: enzyme-opt %s --enzyme-wrap="infn=f argTys=enzyme_dup retTys=enzyme_dupnoneed" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=FORWARD
// RUN: enzyme-opt %s --enzyme-wrap="infn=f mode=ReverseModeCombined argTys=enzyme_active retTys=enzyme_active" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=REVERSE

// A callee that is not inlined gets a derivative of its own.
// FORWARD: call @fwddiffewave(%arg0, %arg1)

// In reverse mode it has two halves. The first leaves on a tape what the second needs.
// REVERSE: call @augmented_wave(
// REVERSE: call @diffewave(
// REVERSE: func.func private @diffewave(
// REVERSE: math.cos
func.func @f(%x: f64) -> f64 {
  %y = call @wave(%x) : (f64) -> f64
  return %y : f64
}

func.func private @wave(%x: f64) -> f64 attributes {no_inline} {
  %y = math.sin %x : f64
  return %y : f64
}
