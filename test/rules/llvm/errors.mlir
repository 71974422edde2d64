// RUN: enzyme-opt %s --split-input-file --verify-diagnostics \
// RUN:   --enzyme-wrap="infn=f argTys=enzyme_dup retTys=enzyme_dupnoneed"

// What raising the llvm dialect, or the rules for what is left of it, cannot follow.

llvm.func @mystery(f64) -> f64
llvm.func @f(%x: f64) -> f64 {
  // expected-error @below {{'mystery' has no body, and may touch active data}}
  %r = llvm.call @mystery(%x) : (f64) -> f64
  llvm.return %r : f64
}

// -----

llvm.func @setjmp(!llvm.ptr) -> i32
func.func @f(%x: f64) -> f64 {
  %buffer = llvm.mlir.zero : !llvm.ptr
  // expected-error @below {{cannot differentiate 'setjmp', which returns twice}}
  %again = llvm.call @setjmp(%buffer) : (!llvm.ptr) -> i32
  return %x : f64
}

// -----

llvm.func @f(%x: f64) -> f64 {
  %target = llvm.mlir.zero : !llvm.ptr
  // expected-error @below {{cannot differentiate a computed goto}}
  llvm.indirectbr %target : !llvm.ptr, [^done]
^done:
  llvm.return %x : f64
}

// -----

llvm.mlir.global external @signgam() : i32
func.func @f(%x: f64) -> f64 {
  %address = llvm.mlir.addressof @signgam : !llvm.ptr
  // expected-error @below {{cannot differentiate a function that uses 'signgam'}}
  %sign = llvm.load %address : !llvm.ptr -> i32
  return %x : f64
}

// -----

llvm.func @read(%address: i64) -> f64 {
  // expected-error @below {{cannot tell whether this pointer, which is made from an integer, leads to active data}}
  %p = llvm.inttoptr %address : i64 to !llvm.ptr
  %r = llvm.load %p : !llvm.ptr -> f64
  llvm.return %r : f64
}
func.func @f(%x: f64) -> f64 {
  %address = arith.fptoui %x : f64 to i64
  %r = llvm.call @read(%address) : (i64) -> f64
  return %r : f64
}

// -----

func.func @f(%x: f64) -> f64 {
  %one = llvm.mlir.constant(1 : i64) : i64
  %p = llvm.alloca %one x f64 : (i64) -> !llvm.ptr
  // expected-error @below {{no derivative rule for 'llvm.atomicrmw' on floats or pointers}}
  %old = llvm.atomicrmw fmax %p, %x monotonic : !llvm.ptr, f64
  %r = llvm.load %p : !llvm.ptr -> f64
  return %r : f64
}

// -----

func.func @f(%x: f64) -> f64 {
  // expected-error @below {{no derivative rule for 'builtin.unrealized_conversion_cast', unless it casts a reference}}
  %narrow = builtin.unrealized_conversion_cast %x : f64 to f32
  %r = arith.extf %narrow : f32 to f64
  return %r : f64
}

// -----

llvm.mlir.global internal @table() : !llvm.array<0 x f64> {
  %empty = llvm.mlir.zero : !llvm.array<0 x f64>
  llvm.return %empty : !llvm.array<0 x f64>
}
func.func @f(%x: f64) -> f64 {
  %p = llvm.mlir.addressof @table : !llvm.ptr
  // expected-error @below {{the global 'table' needs a shadow, as it takes part in active data, but it has no known size}}
  llvm.store %x, %p : f64, !llvm.ptr
  %r = llvm.load %p : !llvm.ptr -> f64
  return %r : f64
}

// -----

llvm.func @workspace() -> !llvm.ptr attributes {enzyme.inactive}
func.func @f(%x: f64) -> f64 {
  // expected-error @below {{'workspace' is inactive, but the memory that it returns takes part in active data}}
  %p = llvm.call @workspace() : () -> !llvm.ptr
  llvm.store %x, %p : f64, !llvm.ptr
  %r = llvm.load %p : !llvm.ptr -> f64
  return %r : f64
}

// -----

llvm.func @MPI_Allreduce(!llvm.ptr, !llvm.ptr, i32, i32, i32, i32) -> i32
func.func @f(%x: f64) -> f64 {
  %one = llvm.mlir.constant(1 : i32) : i32
  %double = llvm.mlir.constant(0x4c00080b : i32) : i32
  %product = llvm.mlir.constant(0x58000004 : i32) : i32
  %world = llvm.mlir.constant(0x44000000 : i32) : i32
  %mine = llvm.alloca %one x f64 : (i32) -> !llvm.ptr
  %all = llvm.alloca %one x f64 : (i32) -> !llvm.ptr
  llvm.store %x, %mine : f64, !llvm.ptr
  // expected-error @below {{'MPI_Allreduce' has a derivative only for MPI_DOUBLE and MPI_FLOAT, and only with MPI_SUM}}
  %status = llvm.call @MPI_Allreduce(%mine, %all, %one, %double, %product, %world)
    : (!llvm.ptr, !llvm.ptr, i32, i32, i32, i32) -> i32
  %r = llvm.load %all : !llvm.ptr -> f64
  return %r : f64
}

// -----

llvm.func @gcvt(f64, i32, !llvm.ptr) -> !llvm.ptr
llvm.func @atof(!llvm.ptr) -> f64
func.func @f(%x: f64) -> f64 {
  %digits = llvm.mlir.constant(17 : i32) : i32
  %size = llvm.mlir.constant(32 : i32) : i32
  %text = llvm.alloca %size x i8 : (i32) -> !llvm.ptr
  // expected-error @below {{this writes out active data that may be read back}}
  %same = llvm.call @gcvt(%x, %digits, %text) : (f64, i32, !llvm.ptr) -> !llvm.ptr
  %r = llvm.call @atof(%text) : (!llvm.ptr) -> f64
  return %r : f64
}
