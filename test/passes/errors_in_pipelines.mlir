// A pipeline is checked before the input is read. These errors have no location in it.
// RUN: not enzyme-opt %s --enzyem 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: unknown pass or option 'enzyem'
// UNKNOWN-NEXT: hint: did you mean 'enzyme'?

// RUN: not enzyme-opt %s --loop-vectorise=register-bytes=24 2>&1 | FileCheck %s --check-prefix=NUMBER
// NUMBER: error: the option 'register-bytes' must be 16 or 32 or 64, not '24'

// RUN: not enzyme-opt %s --optimise-loops=stop-after=loop-vectorize 2>&1 | FileCheck %s --check-prefix=STEP
// STEP: error: the loop optimiser has no step 'loop-vectorize'
// STEP-NEXT: hint: did you mean 'loop-vectorise'?

// An error in the input gives its line and column, and shows the line.
// RUN: not enzyme-opt %s --remove-dead-values 2>&1 | FileCheck %s --strict-whitespace
// CHECK: errors_in_pipelines.mlir:[[@LINE+4]]:3: error: 'remove-dead-values' cannot run while there is an 'enzyme.fwddiff'
// CHECK-NEXT: {{^}}  enzyme.fwddiff @f()
// CHECK-NEXT: {{^}}  ^
func.func @g() {
  enzyme.fwddiff @f() {activity = []} : () -> ()
  return
}

func.func private @f() {
  return
}
