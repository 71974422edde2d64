// RUN: enzyme-opt %s --split-input-file --verify-diagnostics \
// RUN:   --enzyme-wrap="infn=f mode=ReverseModeCombined argTys=enzyme_active retTys=enzyme_active"

// The marks must make sense, and it must be safe to run a step of the loop again.

func.func @f(%x: f64) -> f64 {
  // expected-error @below {{'enzyme.checkpoint_period' must be a positive integer}}
  %r = affine.for %i = 0 to 100 iter_args(%y = %x) -> f64 {
    %next = math.sin %y : f64
    affine.yield %next : f64
  } {enzyme.checkpoint_period = 0}
  return %r : f64
}

// -----

func.func @f(%x: f64) -> f64 {
  // expected-error @below {{'enzyme.binomial_checkpointing' needs at least 2 checkpoints}}
  %r = affine.for %i = 0 to 100 iter_args(%y = %x) -> f64 {
    %next = math.sin %y : f64
    affine.yield %next : f64
  } {enzyme.binomial_checkpointing}
  return %r : f64
}

// -----

func.func @f(%x: f64) -> f64 {
  // expected-error @below {{'enzyme.enable_checkpointing' must be true or false}}
  %r = affine.for %i = 0 to 100 iter_args(%y = %x) -> f64 {
    %next = math.sin %y : f64
    affine.yield %next : f64
  } {enzyme.enable_checkpointing = "yes"}
  return %r : f64
}

// -----

func.func @f(%x: f64) -> f64 {
  %is_nan = arith.cmpf uno, %x, %x : f64
  // expected-error @below {{cannot checkpoint 'scf.if'}}
  %r = scf.if %is_nan -> f64 {
    scf.yield %x : f64
  } else {
    %y = math.sin %x : f64
    scf.yield %y : f64
  } {enzyme.enable_checkpointing}
  return %r : f64
}

// -----

func.func private @tick()
func.func @f(%x: f64) -> f64 {
  // expected-error @below {{cannot checkpoint this 'affine.for', because its steps cannot be run again}}
  %r = affine.for %i = 0 to 100 iter_args(%y = %x) -> f64 {
    // expected-note @below {{may have effects that must happen only once}}
    func.call @tick() : () -> ()
    %next = math.sin %y : f64
    affine.yield %next : f64
  } {enzyme.enable_checkpointing}
  return %r : f64
}

// -----

func.func @f(%x: f64) -> f64 {
  %first = memref.alloc() : memref<f64>
  memref.store %x, %first[] : memref<f64>
  // expected-error @below {{cannot checkpoint this 'affine.for', because its steps cannot be run again}}
  %last = affine.for %i = 0 to 100 iter_args(%old = %first) -> memref<f64> {
    %y = memref.load %old[] : memref<f64>
    %next = math.sin %y : f64
    // expected-note @below {{makes memory that outlives its step}}
    %new = memref.alloc() : memref<f64>
    memref.store %next, %new[] : memref<f64>
    affine.yield %new : memref<f64>
  } {enzyme.enable_checkpointing}
  %r = memref.load %last[] : memref<f64>
  return %r : f64
}

// -----

func.func private @make() -> memref<f64> attributes {enzyme.inactive}
func.func @f(%x: f64) -> f64 {
  %buffer = call @make() : () -> memref<f64>
  // expected-error @below {{cannot checkpoint this 'affine.for', because its steps cannot be run again}}
  %r = affine.for %i = 0 to 100 iter_args(%y = %x) -> f64 {
    affine.if affine_set<(i) : (i == 0)>(%i) {
      // expected-note @below {{frees memory from outside the loop}}
      memref.dealloc %buffer : memref<f64>
    }
    %next = math.sin %y : f64
    affine.yield %next : f64
  } {enzyme.enable_checkpointing}
  return %r : f64
}

// -----

!cells = memref<1xf64, strided<[1], offset: ?>>
func.func private @step(%view: !cells, %i: index) attributes {no_inline} {
  // expected-note @below {{may reach beyond the view that it is given}}
  %other = memref.reinterpret_cast %view to offset: [%i], sizes: [1], strides: [1] : !cells to !cells
  %y = affine.load %other[0] : !cells
  %next = math.sin %y : f64
  affine.store %next, %other[0] : !cells
  return
}
func.func @f(%x: f64) -> f64 {
  %c1 = arith.constant 1 : index
  %buffer = memref.alloc() : memref<100xf64>
  %view = memref.subview %buffer[%c1] [1] [1] : memref<100xf64> to !cells
  affine.store %x, %view[0] : !cells
  // expected-error @below {{cannot checkpoint this 'affine.for'}}
  affine.for %i = 0 to 100 {
    func.call @step(%view, %i) : (!cells, index) -> ()
  } {enzyme.enable_checkpointing}
  %r = affine.load %view[0] : !cells
  return %r : f64
}

// -----

!tiled = memref<8xf64, affine_map<(i) -> (i floordiv 2, i mod 2)>>
func.func @f(%x: f64) -> f64 {
  %buffer = memref.alloc() : !tiled
  affine.store %x, %buffer[0] : !tiled
  // expected-error @below {{cannot checkpoint this 'affine.for'}}
  affine.for %i = 0 to 100 {
    // expected-note @below {{uses memory that changes, and we cannot copy a memref<8xf64}}
    %y = affine.load %buffer[0] : !tiled
    %next = math.sin %y : f64
    affine.store %next, %buffer[0] : !tiled
  } {enzyme.enable_checkpointing}
  %r = affine.load %buffer[0] : !tiled
  return %r : f64
}

// -----

llvm.mlir.global internal @state(0.0 : f64) : f64
func.func @f(%x: f64) -> f64 {
  %state = llvm.mlir.addressof @state : !llvm.ptr
  // expected-error @below {{cannot checkpoint this 'affine.for'}}
  %r = affine.for %i = 0 to 100 iter_args(%y = %x) -> f64 {
    // expected-note @below {{uses 'state', which we cannot copy}}
    %old = llvm.load %state : !llvm.ptr -> f64
    %next = arith.mulf %y, %old : f64
    llvm.store %next, %state : f64, !llvm.ptr
    affine.yield %next : f64
  } {enzyme.enable_checkpointing}
  return %r : f64
}

// -----

func.func @f(%x: f64) -> f64 {
  %cell = memref.alloc() : memref<f64>
  %holders = memref.alloc() : memref<100xmemref<f64>>
  affine.store %cell, %holders[0] : memref<100xmemref<f64>>
  memref.store %x, %cell[] : memref<f64>
  // expected-error @below {{cannot checkpoint this 'affine.for'}}
  affine.for %i = 0 to 100 {
    // expected-note @below {{uses references kept in other memory}}
    %held = affine.load %holders[%i] : memref<100xmemref<f64>>
    %y = memref.load %held[] : memref<f64>
    %next = math.sin %y : f64
    memref.store %next, %held[] : memref<f64>
  } {enzyme.enable_checkpointing}
  %r = memref.load %cell[] : memref<f64>
  return %r : f64
}

// -----

func.func private @step(%x: f64) -> f64 {
  %y = math.sin %x : f64
  return %y : f64
}
func.func @f(%x: f64) -> f64 {
  // expected-error @below {{cannot checkpoint 'func.call'}}
  %r = call @step(%x) {enzyme.enable_checkpointing} : (f64) -> f64
  return %r : f64
}
