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

// -----

// Constant memory that meets active memory in one pointer may be read, but a callee must not write to it.

func.func private @set(%p: !llvm.ptr, %x: f64) attributes {no_inline} {
  // expected-error @below {{the memory of a constant argument, whose size is unknown}}
  // expected-hint @unknown {{pass that argument as enzyme_dup, with a shadow}}
  llvm.store %x, %p : f64, !llvm.ptr
  return
}

func.func @f(%x: f64, %p: !llvm.ptr) -> f64 {
  %one = arith.constant 1 : i64
  %own = llvm.alloca %one x f64 : (i64) -> !llvm.ptr
  %is_nan = arith.cmpf uno, %x, %x : f64
  %either = arith.select %is_nan, %own, %p : !llvm.ptr
  // expected-note @below {{'set' is called here}}
  call @set(%either, %x) : (!llvm.ptr, f64) -> ()
  %r = llvm.load %p : !llvm.ptr -> f64
  return %r : f64
}
