// Programs on which a shortcut in the analyses, the planner or a loop's schedule would give a wrong derivative.

// CASE: sparse_rows_with_a_recurrence
// ARGS: [[0.5, 0.9, 1.1, 0.7, 1.3], 0.3]
memref.global "private" constant @row_starts : memref<4xindex> = dense<[0, 2, 2, 5]>
func.func @f(%v: memref<5xf64>, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %starts = memref.get_global @row_starts : memref<4xindex>
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%s = %x) -> f64 {
    %next = arith.addi %i, %c1 : index
    %from = memref.load %starts[%i] : memref<4xindex>
    %to = memref.load %starts[%next] : memref<4xindex>
    %t = scf.for %j = %from to %to step %c1 iter_args(%u = %s) -> f64 {
      %w = scf.for %k = %c0 to %c2 step %c1 iter_args(%z = %u) -> f64 {
        %vj = memref.load %v[%j] : memref<5xf64>
        %p = math.fma %z, %vj, %x : f64
        %q = math.cos %p : f64
        scf.yield %q : f64
      }
      scf.yield %w : f64
    }
    scf.yield %t : f64
  }
  return %r : f64
}

// CASE: trip_counts_that_the_loop_overwrites
// ARGS: [0.3]
func.func @f(%x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %count = memref.alloc() : memref<1xindex>
  memref.store %c1, %count[%c0] : memref<1xindex>
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%s = %x) -> f64 {
    %n = memref.load %count[%c0] : memref<1xindex>
    %t = scf.for %j = %c0 to %n step %c1 iter_args(%u = %s) -> f64 {
      %q = math.cos %u : f64
      scf.yield %q : f64
    }
    %more = arith.addi %n, %n : index
    memref.store %more, %count[%c0] : memref<1xindex>
    scf.yield %t : f64
  }
  memref.dealloc %count : memref<1xindex>
  return %r : f64
}

// CASE: narrow_counters
// ARGS: [0.3, 120]
func.func @f(%x: f64, %end: i8) -> f64 {
  %from = arith.constant -120 : i8
  %step = arith.constant 60 : i8
  %r = scf.for %i = %from to %end step %step iter_args(%s = %x) -> f64 : i8 {
    %real = arith.sitofp %i : i8 to f64
    %a = math.sin %s : f64
    %b = math.sin %real : f64
    %c = math.fma %a, %b, %x : f64
    scf.yield %c : f64
  }
  return %r : f64
}

// CASE: partial_sum_is_read
// ARGS: [[0.5, 0.9, 1.1]]
func.func @f(%v: memref<3xf64>) -> f64 {
  %zero = arith.constant 0.0 : f64
  %r:2 = affine.for %i = 0 to 3 iter_args(%s = %zero, %t = %zero) -> (f64, f64) {
    %a = affine.load %v[%i] : memref<3xf64>
    %s2 = arith.addf %s, %a : f64
    %t2 = math.fma %s2, %a, %t : f64
    affine.yield %s2, %t2 : f64, f64
  }
  return %r#1 : f64
}

// CASE: conditional_sum_and_minimum
// ARGS: [[0.5, -0.9, 1.1, -0.2], 0.7]
func.func @f(%v: memref<4xf64>, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f64
  %r:3 = scf.for %i = %c0 to %c4 step %c1 iter_args(%s = %x, %low = %x, %high = %x) -> (f64, f64, f64) {
    %a = memref.load %v[%i] : memref<4xf64>
    %positive = arith.cmpf ogt, %a, %zero : f64
    %t = scf.if %positive -> f64 {
      %l = math.log %a : f64
      %u = arith.subf %s, %l : f64
      scf.yield %u : f64
    } else {
      scf.yield %s : f64
    }
    %b = math.sin %a : f64
    %lower = arith.minimumf %b, %low : f64
    %small = arith.mulf %b, %x : f64
    %higher = arith.maxnumf %high, %small : f64
    scf.yield %t, %lower, %higher : f64, f64, f64
  }
  %p = math.fma %r#1, %r#2, %r#0 : f64
  return %p : f64
}

// CASE: tie_in_a_running_maximum
// ARGS: [[1.0, 3.0, 3.0, 2.0]]
// GRAD: [[0.0, 1.0, 0.0, 0.0]]
func.func @f(%v: memref<4xf64>) -> f64 {
  %zero = arith.constant 0.0 : f64
  %r = affine.for %i = 0 to 4 iter_args(%m = %zero) -> f64 {
    %a = affine.load %v[%i] : memref<4xf64>
    %n = arith.maximumf %m, %a : f64
    affine.yield %n : f64
  }
  return %r : f64
}

// CASE: summed_then_overwritten
// ARGS: [[0.5, 0.9, 1.1]]
func.func @f(%v: memref<3xf64>) -> f64 {
  %zero = arith.constant 0.0 : f64
  %r = affine.for %i = 0 to 3 iter_args(%s = %zero) -> f64 {
    %a = affine.load %v[%i] : memref<3xf64>
    %t = math.fma %a, %a, %s : f64
    affine.yield %t : f64
  }
  affine.store %zero, %v[1] : memref<3xf64>
  return %r : f64
}

// CASE: affine_bounds_with_many_results
// ARGS: [[0.5, 0.9, 1.1, 0.7, 1.3], 4]
func.func @f(%v: memref<5xf64>, %n: index) -> f64 {
  %one = arith.constant 1.0 : f64
  %r = affine.for %i = 0 to %n iter_args(%s = %one) -> f64 {
    %t = affine.for %j = max affine_map<(i) -> (i - 1, 0)>(%i) to min affine_map<(i)[n] -> (2 * i, n)>(%i)[%n] step 2
        iter_args(%u = %s) -> f64 {
      %a = affine.load %v[%j + 1] : memref<5xf64>
      %p = math.fma %u, %a, %a : f64
      %q = math.sin %p : f64
      affine.store %q, %v[%j] : memref<5xf64>
      affine.yield %p : f64
    }
    affine.yield %t : f64
  }
  return %r : f64
}

// CASE: buffers_in_a_buffer
// ARGS: [[0.5, 0.9], 0.4, 1]
func.func @f(%v: memref<2xf64>, %x: f64, %k: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.alloca() : memref<2xmemref<2xf64>>
  %own = memref.alloc() : memref<2xf64>
  memref.store %x, %own[%c0] : memref<2xf64>
  memref.store %x, %own[%c1] : memref<2xf64>
  memref.store %own, %rows[%c0] : memref<2xmemref<2xf64>>
  memref.store %v, %rows[%c1] : memref<2xmemref<2xf64>>
  %r = affine.for %i = 0 to 2 iter_args(%s = %x) -> f64 {
    %row = memref.load %rows[%i] : memref<2xmemref<2xf64>>
    %a = memref.load %row[%k] : memref<2xf64>
    %p = arith.mulf %a, %s : f64
    memref.store %p, %row[%c0] : memref<2xf64>
    affine.yield %p : f64
  }
  memref.dealloc %own : memref<2xf64>
  return %r : f64
}

// CASE: returned_grown_and_freed_by_callees
// ARGS: [0.4, 2]
func.func private @make(%x: f64, %n: index) -> memref<?xf64> attributes {no_inline} {
  %m = memref.alloc(%n) : memref<?xf64>
  affine.for %i = 0 to %n {
    %s = math.sin %x : f64
    affine.store %s, %m[%i] : memref<?xf64>
  }
  return %m : memref<?xf64>
}
func.func private @consume(%m: memref<?xf64>, %n: index) -> f64 attributes {no_inline} {
  %a = affine.load %m[0] : memref<?xf64>
  %b = memref.load %m[%n] : memref<?xf64>
  memref.dealloc %m : memref<?xf64>
  %p = arith.mulf %a, %b : f64
  return %p : f64
}
func.func @f(%x: f64, %n: index) -> f64 {
  %c5 = arith.constant 5 : index
  %m = call @make(%x, %n) : (f64, index) -> memref<?xf64>
  %grown = memref.realloc %m(%c5) : memref<?xf64> to memref<?xf64>
  memref.store %x, %grown[%n] : memref<?xf64>
  %r = call @consume(%grown, %n) : (memref<?xf64>, index) -> f64
  return %r : f64
}

// CASE: mutual_recursion_on_a_global
// ARGS: [0.4, 3]
memref.global "private" @state : memref<f64> = dense<0.0>
func.func private @even(%n: index) {
  %c0 = arith.constant 0 : index
  %more = arith.cmpi sgt, %n, %c0 : index
  scf.if %more {
    func.call @odd(%n) : (index) -> ()
  }
  return
}
func.func private @odd(%n: index) {
  %c1 = arith.constant 1 : index
  %m = arith.subi %n, %c1 : index
  %g = memref.get_global @state : memref<f64>
  %a = memref.load %g[] : memref<f64>
  call @even(%m) : (index) -> ()
  %b = memref.load %g[] : memref<f64>
  %p = math.fma %a, %b, %b : f64
  memref.store %p, %g[] : memref<f64>
  return
}
func.func @f(%x: f64, %n: index) -> f64 {
  %g = memref.get_global @state : memref<f64>
  memref.store %x, %g[] : memref<f64>
  call @even(%n) : (index) -> ()
  %r = memref.load %g[] : memref<f64>
  return %r : f64
}

// CASE: atomic_updates
// ARGS: [[0.5, 0.9, 1.1], 0.7]
func.func @f(%v: memref<3xf64>, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %a = memref.atomic_rmw maximumf %x, %v[%c0] : (f64, memref<3xf64>) -> f64
  %b = enzyme.atomic_rmw mulf %a, %v[%c1] monotonic : (f64, memref<3xf64>) -> f64
  %c = memref.atomic_rmw assign %b, %v[%c2] : (f64, memref<3xf64>) -> f64
  %d = memref.atomic_rmw addf %c, %v[%c1] : (f64, memref<3xf64>) -> f64
  %r = math.sin %d : f64
  return %r : f64
}

// CASE: scoped_scratch_and_a_region_with_branches
// ARGS: [0.7, 1]
func.func @f(%x: f64, %k: index) -> f64 {
  %zero = arith.constant 0.0 : f64
  %r = affine.for %i = 0 to 3 iter_args(%s = %x) -> f64 {
    %t = memref.alloca_scope -> f64 {
      %m = memref.alloca() : memref<2xf64>
      memref.store %s, %m[%k] : memref<2xf64>
      %a = affine.load %m[1] : memref<2xf64>
      %b = scf.execute_region -> f64 {
        %positive = arith.cmpf ogt, %a, %zero : f64
        cf.cond_br %positive, ^log, ^square
      ^log:
        %l = math.log %a : f64
        scf.yield %l : f64
      ^square:
        %q = arith.mulf %a, %a : f64
        scf.yield %q : f64
      }
      memref.alloca_scope.return %b : f64
    }
    affine.yield %t : f64
  }
  return %r : f64
}

// CASE: handwritten_slot_and_stack
// ARGS: [0.7]
func.func @f(%x: f64) -> f64 {
  %slot = "enzyme.init"() : () -> !enzyme.Gradient<f64>
  %stack = "enzyme.init"() : () -> !enzyme.Cache<f64>
  "enzyme.set"(%slot, %x) : (!enzyme.Gradient<f64>, f64) -> ()
  affine.for %i = 0 to 3 {
    %a = "enzyme.get"(%slot) : (!enzyme.Gradient<f64>) -> f64
    %b = math.cos %a : f64
    "enzyme.push"(%stack, %b) : (!enzyme.Cache<f64>, f64) -> ()
    "enzyme.set"(%slot, %b) : (!enzyme.Gradient<f64>, f64) -> ()
  }
  %last = "enzyme.pop"(%stack) : (!enzyme.Cache<f64>) -> f64
  %before = "enzyme.pop"(%stack) : (!enzyme.Cache<f64>) -> f64
  %r = arith.mulf %last, %before : f64
  return %r : f64
}

// CASE: upstream_memory_ops
// ARGS: [[0.5, 0.9], 0.7]
func.func @f(%v: memref<2xf64>, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = enzyme.load %v[%c0] ([2]) : memref<2xf64>
  enzyme.fill_zero %v : memref<2xf64>
  %p = arith.mulf %a, %x : f64
  enzyme.store %p, %v[%c1] ([2]) : memref<2xf64>
  %old = enzyme.atomic_rmw addf %a, %v[%c1] monotonic : (f64, memref<2xf64>) -> f64
  %r = math.sin %old : f64
  return %r : f64
}

// CASE: ties_follow_the_order_as_written
// ARGS: [0.0, 0.0]
// GRAD: [2.0, 11.0]
func.func @f(%x: f64, %y: f64) -> f64 {
  %zero = arith.constant 0.0 : f64
  %ten = arith.constant 10.0 : f64
  %to_nobody = arith.maximumf %zero, %y : f64
  %to_x = arith.minnumf %zero, %x : f64
  %also_to_x = arith.maximumf %x, %y : f64
  %to_y = arith.maximumf %y, %x : f64
  %a = math.fma %to_y, %ten, %also_to_x : f64
  %b = math.fma %to_nobody, %ten, %to_x : f64
  %c = arith.addf %a, %b : f64
  %r = arith.addf %c, %y : f64
  return %r : f64
}

// CASE: recursion_that_passes_functions_on
// ARGS: [0.9, 3]
func.func @square(%x: f64) -> f64 {
  %r = arith.mulf %x, %x : f64
  return %r : f64
}
func.func @wave(%x: f64) -> f64 {
  %r = math.cos %x : f64
  return %r : f64
}
func.func @alternate(%now: (f64) -> f64, %then: (f64) -> f64, %x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %is_done = arith.cmpi eq, %n, %c0 : index
  %r = scf.if %is_done -> f64 {
    scf.yield %x : f64
  } else {
    %y = func.call_indirect %now(%x) : (f64) -> f64
    %left = arith.subi %n, %c1 : index
    %z = func.call @alternate(%then, %now, %y, %left) : ((f64) -> f64, (f64) -> f64, f64, index) -> f64
    scf.yield %z : f64
  }
  return %r : f64
}
func.func @f(%x: f64, %n: index) -> f64 {
  %square = func.constant @square : (f64) -> f64
  %wave = func.constant @wave : (f64) -> f64
  %r = call @alternate(%square, %wave, %x, %n) : ((f64) -> f64, (f64) -> f64, f64, index) -> f64
  return %r : f64
}
