// RUN: enzyme-opt %s --split-input-file --verify-diagnostics \
// RUN:   --enzyme-wrap="infn=f outfn=df argTys=enzyme_dup retTys=enzyme_dup"

// The options of --enzyme-wrap must fit the module.

// expected-error @unknown {{'infn' must name a function of the module, and 'f' does not}}
func.func private @g()

// -----

func.func @f(%x: f64) -> f64 { return %x : f64 }
// expected-error @below {{'outfn' names 'df', which is already defined here}}
func.func private @df()

// -----

// expected-error @below {{'argTys' must have 2 entries for this function, not 1}}
func.func @f(%x: f64, %y: f64) -> f64 { return %x : f64 }
