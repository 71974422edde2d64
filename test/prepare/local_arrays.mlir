// RUN: enzyme-opt %s --enzyme --remove-unnecessary-enzyme-ops --canonicalize | FileCheck %s

// Each iteration overwrites all of %t, and so gets its own. It is then replayed, and no array has a cell for each.
// CHECK-LABEL: func.func private @diffescratch(
// CHECK-NOT: memref.alloc
// CHECK: scf.for
// CHECK:   memref.alloc(%{{[^,]*}}) : memref<?xf64>
// CHECK-NOT: memref<?x?xf64>
// CHECK: return
func.func @scratch(%x: memref<?xf64> {llvm.noalias}, %n: index, %d: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %t = memref.alloc(%d) : memref<?xf64>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> f64 {
    scf.for %j = %c0 to %d step %c1 {
      %at = arith.addi %i, %j : index
      %a = memref.load %x[%at] : memref<?xf64>
      memref.store %a, %t[%j] : memref<?xf64>
    }
    %next = scf.for %j = %c0 to %d step %c1 iter_args(%u = %s) -> f64 {
      %a = memref.load %t[%j] : memref<?xf64>
      %b = math.sin %a : f64
      %c = arith.addf %u, %b : f64
      scf.yield %c : f64
    }
    scf.yield %next : f64
  }
  memref.dealloc %t : memref<?xf64>
  return %r : f64
}

// The loop is unrolled, and then neither the array nor its shadow is left.
// CHECK-LABEL: func.func private @diffesmall(
// CHECK-NOT: {{memref.alloc|scf.for}}
// CHECK: return
func.func @small(%x: memref<?xf64> {llvm.noalias}) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %t = memref.alloca() : memref<2xf64>
  scf.for %j = %c0 to %c2 step %c1 {
    %a = memref.load %x[%j] : memref<?xf64>
    memref.store %a, %t[%j] : memref<2xf64>
  }
  %a = memref.load %t[%c0] : memref<2xf64>
  %b = memref.load %t[%c1] : memref<2xf64>
  %r = arith.mulf %a, %b : f64
  return %r : f64
}

func.func @gradients(%x: memref<?xf64>, %dx: memref<?xf64>, %n: index, %d: index, %seed: f64) {
  enzyme.autodiff @scratch(%x, %dx, %n, %d, %seed) {
    activity = [#enzyme<activity enzyme_dup>, #enzyme<activity enzyme_const>, #enzyme<activity enzyme_const>],
    ret_activity = [#enzyme<activity enzyme_activenoneed>]
  } : (memref<?xf64>, memref<?xf64>, index, index, f64) -> ()
  enzyme.autodiff @small(%x, %dx, %seed) {
    activity = [#enzyme<activity enzyme_dup>], ret_activity = [#enzyme<activity enzyme_activenoneed>]
  } : (memref<?xf64>, memref<?xf64>, f64) -> ()
  return
}
