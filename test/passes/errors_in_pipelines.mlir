// A pipeline is checked before the input is read. These errors have no location in it.
// RUN: not enzyme-opt %s --enzyem 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: unknown pass or option 'enzyem'
// UNKNOWN-NEXT: hint: did you mean 'enzyme'?

// RUN: not enzyme-opt %s --hoist-loop-allocations 2>&1 | FileCheck %s --check-prefix=REPLACED
// REPLACED: error: the pass 'hoist-loop-allocations' is not part of this Enzyme
// REPLACED-NEXT: hint: use MLIR's --buffer-loop-hoisting

// RUN: not enzyme-opt %s --enzyme=plann=false 2>&1 | FileCheck %s --check-prefix=OPTION
// OPTION: error: the pass 'enzyme' has no option 'plann'
// OPTION-NEXT: hint: did you mean 'plan'?

// RUN: not enzyme-opt %s --cse=depth=2 2>&1 | FileCheck %s --check-prefix=STOCK
// STOCK: error: cannot set up the pass 'cse'

// RUN: not enzyme-opt %s --enzyme-wrap="infn=f outfn=df mode=Sideways" 2>&1 | FileCheck %s --check-prefix=MODE
// MODE: error: 'mode' must be {{.*}}, not 'Sideways'

// RUN: not enzyme-opt %s --enzyme-wrap="infn=f outfn=df argTys=dup" 2>&1 | FileCheck %s --check-prefix=ACTIVITY
// ACTIVITY: error: unknown activity 'dup' in 'argTys'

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
