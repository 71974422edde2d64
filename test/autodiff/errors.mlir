// RUN: enzyme-opt %s --split-input-file --verify-diagnostics \
// RUN:   --enzyme-wrap="infn=f argTys=enzyme_dup retTys=enzyme_dupnoneed"
// RUN: enzyme-opt %s --split-input-file --verify-diagnostics \
// RUN:   --enzyme-wrap="infn=f mode=ReverseModeCombined argTys=enzyme_active retTys=enzyme_active"

// A derivative is never dropped in silence. What cannot be differentiated is an error at the user's op, in both modes.

func.func private @mystery(f64) -> f64
func.func private @helper(%x: f64) -> f64 {
  // expected-error @below {{'mystery' has no body, and may touch active data}}
  // expected-hint @unknown {{enzyme.inactive}}
  %r = call @mystery(%x) : (f64) -> f64
  return %r : f64
}
func.func @f(%x: f64) -> f64 {
  // expected-note @below {{called from}}
  %r = call @helper(%x) : (f64) -> f64
  return %r : f64
}

// -----

// The derivative would leave through one function and come back through another.
func.func private @put(f64)
func.func private @get() -> f64
func.func @f(%x: f64) -> f64 {
  // expected-error @below {{'put' has no body}}
  call @put(%x) : (f64) -> ()
  %r = call @get() : () -> f64
  return %r : f64
}

// -----

// Other code can reach a public global by its name.
memref.global @state : memref<f64> = dense<0.0>
func.func private @get() -> f64
func.func @f(%x: f64) -> f64 {
  %state = memref.get_global @state : memref<f64>
  memref.store %x, %state[] : memref<f64>
  // expected-error @below {{'get' has no body, and may touch active data in the global 'state'}}
  %r = call @get() : () -> f64
  return %r : f64
}

// -----

memref.global @state : memref<f64> = dense<0.0>
func.func private @put(f64)
func.func @f(%x: f64) -> f64 {
  %state = memref.get_global @state : memref<f64>
  // expected-error @below {{'put' has no body, and may touch active data in the global 'state'}}
  call @put(%x) : (f64) -> ()
  %r = memref.load %state[] : memref<f64>
  return %r : f64
}

// -----

func.func @f(%x: f64) -> f64 {
  // expected-note @unknown {{it depends on active argument #0 of 'f'}}
  // expected-error @below {{no derivative rule for 'arith.bitcast'}}
  %bits = arith.bitcast %x : f64 to i64
  %one = arith.constant 4503599627370496 : i64
  %doubled = arith.addi %bits, %one : i64
  %r = arith.bitcast %doubled : i64 to f64
  return %r : f64
}

// -----

func.func private @clear(%cell: memref<f64>) attributes {enzyme.inactive} {
  %zero = arith.constant 0.0 : f64
  memref.store %zero, %cell[] : memref<f64>
  return
}
func.func @f(%x: f64) -> f64 {
  %cell = memref.alloca() : memref<f64>
  memref.store %x, %cell[] : memref<f64>
  // expected-error @below {{'clear' is marked inactive, but this call writes, frees or returns memory that holds derivatives}}
  call @clear(%cell) : (memref<f64>) -> ()
  %r = memref.load %cell[] : memref<f64>
  return %r : f64
}

// -----

func.func @f(%x: f64) -> f64 {
  // expected-error @below {{asks for a derivative of a function that leads back to this request}}
  %r = enzyme.fwddiff @f(%x, %x) <
    activity = [#enzyme.activity<enzyme_dup>], ret_activity = [#enzyme.activity<enzyme_dupnoneed>]
  > : (f64, f64) -> f64
  return %r : f64
}

// -----

// expected-error @below {{cannot differentiate 'f', which has no body}}
func.func private @f(f64) -> f64

// -----

memref.global "private" @workspace : memref<memref<f64>> = uninitialized
func.func @f(%x: f64) -> f64 {
  %holder = memref.get_global @workspace : memref<memref<f64>>
  // expected-error @below {{the buffers that the global 'workspace' holds on entry}}
  %cell = memref.load %holder[] : memref<memref<f64>>
  memref.store %x, %cell[] : memref<f64>
  %r = memref.load %cell[] : memref<f64>
  return %r : f64
}

// -----

func.func @f(%x: f64) -> f64 {
  // expected-error @below {{needs 'enzyme.inactive' to be}}
  %r = math.sin %x {enzyme.inactive = 2.5} : f64
  return %r : f64
}

// -----

func.func @f(%x: f64) -> f64 {
  // expected-error @below {{cannot follow the control flow of 'spirv.Branch'}}
  spirv.Branch ^next
^next:
  return %x : f64
}
