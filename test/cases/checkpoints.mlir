// Loops to reverse from checkpoints. The test puts each schedule in place of {marks}.

// CASE: scalars_with_an_uneven_step
// ARGS: [0.7, 0.3, 23]
func.func @f(%x: f64, %k: f64, %n: i32) -> f64 {
  %c2 = arith.constant 2 : i32
  %c3 = arith.constant 3 : i32
  %r:3 = scf.for %i = %c2 to %n step %c3 iter_args(%a = %x, %sum = %k, %m = %c2) -> (f64, f64, i32) : i32 {
    %m1 = arith.addi %m, %i : i32
    %t = arith.sitofp %m1 : i32 to f64
    %phase = math.fma %t, %k, %a : f64
    %b = math.sin %phase : f64
    %more = math.fma %a, %b, %sum : f64
    scf.yield %b, %more, %m1 : f64, f64, i32
  } {marks}
  %y = arith.mulf %r#0, %r#1 : f64
  return %y : f64
}

// CASE: affine_in_place_with_inputs_and_outputs
// ARGS: [[0.3, 0.5, 0.9], [0.2, 0.1, 0.4, 0.3, 0.6], [0, 0, 0, 0, 0], 5]
func.func @f(%u: memref<?xf64>, %force: memref<?xf64>, %trace: memref<?xf64>, %n: index) -> f64 {
  affine.for %t = 0 to %n {
    affine.for %i = 1 to 3 {
      %a = affine.load %u[%i - 1] : memref<?xf64>
      %b = affine.load %u[%i] : memref<?xf64>
      %g = affine.load %force[%t] : memref<?xf64>
      %c = math.fma %a, %b, %g : f64
      %s = math.sin %c : f64
      affine.store %s, %u[%i] : memref<?xf64>
    }
    %last = affine.load %u[2] : memref<?xf64>
    affine.store %last, %trace[%t] : memref<?xf64>
  } {marks}
  %r = affine.load %u[1] : memref<?xf64>
  affine.store %r, %force[1] : memref<?xf64>
  affine.store %r, %trace[0] : memref<?xf64>
  return %r : f64
}

// CASE: while_with_work_on_both_sides
// ARGS: [0.4, [0.3, 0.8], 7.3]
// CONST: [2]
func.func @f(%x: f64, %m: memref<2xf64>, %end: f64) -> f64 {
  %one = arith.constant 1.0 : f64
  %r:2 = scf.while (%a = %x, %clock = %one) : (f64, f64) -> (f64, f64) {
    %v = affine.load %m[0] : memref<2xf64>
    %b = math.fma %a, %v, %x : f64
    affine.store %a, %m[1] : memref<2xf64>
    %go = arith.cmpf olt, %clock, %end : f64
    scf.condition(%go) %clock, %b : f64, f64
  } do {
  ^bb0(%clock: f64, %b: f64):
    %w = affine.load %m[1] : memref<2xf64>
    %c = arith.mulf %w, %b : f64
    %d = math.cos %c : f64
    affine.store %d, %m[0] : memref<2xf64>
    %later = arith.addf %clock, %one : f64
    scf.yield %c, %later : f64, f64
  } attributes {marks}
  return %r#1 : f64
}

// CASE: swapped_buffers_freed_in_a_callee
// ARGS: [[0.3, 0.5], 0.8, 7]
func.func @step(%from: memref<2xf64>, %to: memref<2xf64>, %k: f64) attributes {no_inline} {
  %scratch = memref.alloc() : memref<2xf64>
  memref.copy %from, %scratch : memref<2xf64> to memref<2xf64>
  affine.for %i = 0 to 2 {
    %a = affine.load %scratch[%i] : memref<2xf64>
    %b = affine.load %scratch[1 - %i] : memref<2xf64>
    %c = math.fma %a, %b, %k : f64
    %d = math.sin %c : f64
    affine.store %d, %to[%i] : memref<2xf64>
  }
  memref.dealloc %scratch : memref<2xf64>
  return
}
func.func @simulate(%u: memref<2xf64>, %k: f64, %n: index) -> f64 attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %v = memref.alloca() : memref<2xf64>
  %r:2 = scf.for %t = %c0 to %n step %c1 iter_args(%a = %u, %b = %v) -> (memref<2xf64>, memref<2xf64>) {
    func.call @step(%a, %b, %k) : (memref<2xf64>, memref<2xf64>, f64) -> ()
    scf.yield %b, %a : memref<2xf64>, memref<2xf64>
  } {marks}
  %y = memref.load %r#0[%c1] : memref<2xf64>
  return %y : f64
}
func.func @f(%x: memref<2xf64>, %k: f64, %n: index) -> f64 {
  %y = affine.for %again = 0 to 2 iter_args(%p = %k) -> f64 {
    %u = memref.alloc() : memref<2xf64>
    memref.copy %x, %u : memref<2xf64> to memref<2xf64>
    %q = func.call @simulate(%u, %p, %n) : (memref<2xf64>, f64, index) -> f64
    memref.dealloc %u : memref<2xf64>
    affine.yield %q : f64
  }
  return %y : f64
}

// CASE: arguments_that_overlap_in_one_call_only
// ARGS: [[0.3, 0.5, 0.9, 0.2, 0.7, 0.4], 5]
!view = memref<2xf64, strided<[?], offset: ?>>
func.func @mix(%in: !view, %state: !view, %out: memref<2xf64, strided<[2], offset: 2>>, %n: index) attributes {no_inline} {
  affine.for %t = 0 to %n {
    affine.for %i = 0 to 2 {
      %a = affine.load %in[%i] : !view
      %b = affine.load %state[1 - %i] : !view
      %c = math.fma %a, %b, %a : f64
      %d = math.cos %c : f64
      affine.store %d, %state[%i] : !view
      affine.store %c, %out[%i] : memref<2xf64, strided<[2], offset: 2>>
    }
  } {marks}
  return
}
func.func @f(%m: memref<6xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %back = arith.constant -1 : index
  %out = memref.subview %m[2] [2] [2] : memref<6xf64> to memref<2xf64, strided<[2], offset: 2>>
  %low = memref.subview %m[%c0] [2] [%c1] : memref<6xf64> to !view
  %middle = memref.subview %m[%c1] [2] [%c1] : memref<6xf64> to !view
  %high = memref.subview %m[%c5] [2] [%back] : memref<6xf64> to !view
  %own = memref.alloca() : memref<2xf64>
  %apart = memref.cast %own : memref<2xf64> to !view
  affine.for %i = 0 to 2 {
    %v = affine.load %m[%i + 3] : memref<6xf64>
    affine.store %v, %own[%i] : memref<2xf64>
  }
  func.call @mix(%middle, %low, %out, %n) : (!view, !view, memref<2xf64, strided<[2], offset: 2>>, index) -> ()
  func.call @mix(%high, %low, %out, %n) : (!view, !view, memref<2xf64, strided<[2], offset: 2>>, index) -> ()
  func.call @mix(%low, %apart, %out, %n) : (!view, !view, memref<2xf64, strided<[2], offset: 2>>, index) -> ()
  %r = affine.load %own[0] : memref<2xf64>
  return %r : f64
}

// CASE: a_global_also_passed_as_an_argument
// ARGS: [0.6, 6]
memref.global "private" @state : memref<2xf64> = dense<0.0>
memref.global "private" constant @table : memref<2xf64> = dense<[0.25, 0.5]>
func.func @stir(%x: f64) attributes {no_inline} {
  %g = memref.get_global @state : memref<2xf64>
  %a = affine.load %g[0] : memref<2xf64>
  %b = math.fma %a, %a, %x : f64
  %c = math.sin %b : f64
  affine.store %c, %g[1] : memref<2xf64>
  return
}
func.func @run(%same: memref<2xf64>, %table: memref<2xf64>, %x: f64, %n: index) attributes {no_inline} {
  affine.for %t = 0 to %n {
    func.call @stir(%x) : (f64) -> ()
    %a = affine.load %same[1] : memref<2xf64>
    %k = affine.load %table[%t mod 2] : memref<2xf64>
    %b = math.fma %a, %a, %k : f64
    affine.store %b, %same[0] : memref<2xf64>
  } {marks}
  return
}
func.func @f(%x: f64, %n: index) -> f64 {
  %g = memref.get_global @state : memref<2xf64>
  %table = memref.get_global @table : memref<2xf64>
  affine.store %x, %g[0] : memref<2xf64>
  func.call @run(%g, %table, %x, %n) : (memref<2xf64>, memref<2xf64>, f64, index) -> ()
  %a = affine.load %g[0] : memref<2xf64>
  %r = arith.mulf %a, %a : f64
  return %r : f64
}

// CASE: nested_and_ragged_with_a_chosen_buffer
// ARGS: [[0.3], [0.7], 5]
func.func @f(%p: memref<1xf64>, %q: memref<1xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = scf.for %t = %c0 to %n step %c1 iter_args(%m = %p) -> memref<1xf64> {
    %k = memref.alloc() : memref<1xf64>
    memref.copy %q, %k : memref<1xf64> to memref<1xf64>
    scf.for %i = %c0 to %t step %c1 {
      %a = memref.load %m[%c0] : memref<1xf64>
      %b = memref.load %k[%c0] : memref<1xf64>
      %c = math.fma %a, %a, %b : f64
      %d = math.sin %c : f64
      memref.store %d, %m[%c0] : memref<1xf64>
    } {marks}
    memref.dealloc %k : memref<1xf64>
    %odd = arith.index_cast %t : index to i1
    %next = arith.select %odd, %p, %q : memref<1xf64>
    scf.yield %next : memref<1xf64>
  } {marks}
  %r = memref.load %last[%c0] : memref<1xf64>
  return %r : f64
}

// CASE: tensors
// ARGS: [[0.3, 0.7], 6]
func.func @f(%x: tensor<?xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %t = %c0 to %n step %c1 iter_args(%a = %x) -> tensor<?xf64> {
    %b = math.fma %a, %a, %x : tensor<?xf64>
    %c = math.sin %b : tensor<?xf64>
    scf.yield %c : tensor<?xf64>
  } {marks}
  %r = tensor.extract %y[%c1] : tensor<?xf64>
  return %r : f64
}

// CASE: a_new_buffer_at_every_step
// ARGS: [[0.3, 0.7], 5]
func.func @step(%old: memref<?xf64>, %new: memref<?xf64>) attributes {no_inline} {
  affine.for %i = 0 to 2 {
    %a = affine.load %old[%i] : memref<?xf64>
    %b = affine.load %old[1 - %i] : memref<?xf64>
    %c = math.fma %a, %b, %b : f64
    %d = math.sin %c : f64
    affine.store %d, %new[%i] : memref<?xf64>
  }
  return
}
func.func @f(%x: memref<?xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = memref.dim %x, %c0 : memref<?xf64>
  %first = memref.alloc(%size) : memref<?xf64>
  memref.copy %x, %first : memref<?xf64> to memref<?xf64>
  %last = scf.for %t = %c0 to %n step %c1 iter_args(%old = %first) -> memref<?xf64> {
    %new = memref.alloc(%size) : memref<?xf64>
    func.call @step(%old, %new) : (memref<?xf64>, memref<?xf64>) -> ()
    memref.dealloc %old : memref<?xf64>
    scf.yield %new : memref<?xf64>
  } {marks}
  %r = memref.load %last[%c1] : memref<?xf64>
  memref.dealloc %last : memref<?xf64>
  return %r : f64
}

// CASE: scratch_or_argument
// ARGS: [[0.4], 0.8, 7]
func.func @f(%u: memref<1xf64>, %x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %t = %c0 to %n step %c1 iter_args(%s = %x) -> f64 {
    %scratch = memref.alloc() : memref<1xf64>
    memref.store %s, %scratch[%c0] : memref<1xf64>
    %odd = arith.index_cast %t : index to i1
    %chosen = arith.select %odd, %scratch, %u : memref<1xf64>
    %old = memref.load %chosen[%c0] : memref<1xf64>
    %product = arith.mulf %old, %s : f64
    %new = math.cos %product : f64
    memref.store %new, %chosen[%c0] : memref<1xf64>
    %kept = memref.load %scratch[%c0] : memref<1xf64>
    %next = arith.mulf %kept, %new : f64
    memref.dealloc %scratch : memref<1xf64>
    scf.yield %next : f64
  } {enzyme.enable_checkpointing = true, enzyme.checkpoint_period = 2 : i64}
  return %r : f64
}
