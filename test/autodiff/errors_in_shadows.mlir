// RUN: enzyme-opt %s --split-input-file --verify-diagnostics \
// RUN:   --enzyme-wrap="infn=f mode=ReverseModeCombined argTys=enzyme_active,enzyme_const retTys=enzyme_active"

// Active data that passes through a constant argument needs a shadow. We make one if we safely can.

func.func @f(%x: f64, %p: !llvm.ptr) -> f64 {
  // expected-error @below {{the memory of constant argument #1, whose size is unknown}}
  // expected-hint @unknown {{pass argument #1 as enzyme_dup, with a shadow}}
  llvm.store %x, %p : f64, !llvm.ptr
  %r = llvm.load %p : !llvm.ptr -> f64
  return %r : f64
}

// -----

!tiled = memref<8xf64, affine_map<(i) -> (i floordiv 2, i mod 2)>>
func.func @f(%x: f64, %a: !tiled) -> f64 {
  // expected-error @below {{constant argument #1, whose layout is not strided}}
  affine.store %x, %a[0] : !tiled
  %r = affine.load %a[0] : !tiled
  return %r : f64
}

// -----

func.func @f(%x: f64, %cell: memref<f64>) -> f64 {
  // expected-error @below {{constant argument #1, which the function may free}}
  memref.store %x, %cell[] : memref<f64>
  %r = memref.load %cell[] : memref<f64>
  memref.dealloc %cell : memref<f64>
  return %r : f64
}
