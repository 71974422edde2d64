// RUN: enzyme-opt %s --split-input-file --verify-diagnostics --convert-scf-to-openmp --enzyme-pipeline | FileCheck %s

// What MLIR makes of a parallel loop comes back as one, and the user's function keeps its directives.
// CHECK-LABEL: func.func @squares(
// CHECK: omp.wsloop
// CHECK-LABEL: func.func private @diffesquares
// CHECK-NOT: omp.
// CHECK: scf.parallel
// CHECK-NOT: atomic
func.func @squares(%x: memref<?xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %sum = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%zero) -> f64 {
    %v = memref.load %x[%i] : memref<?xf64>
    %square = arith.mulf %v, %v : f64
    scf.reduce(%square : f64) {
    ^bb0(%a: f64, %b: f64):
      %c = arith.addf %a, %b : f64
      scf.reduce.return %c : f64
    }
  }
  return %sum : f64
}

func.func @gradient(%x: memref<?xf64>, %dx: memref<?xf64>, %n: index, %seed: f64) {
  enzyme.autodiff @squares(%x, %dx, %n, %seed) {
    activity = [#enzyme<activity enzyme_dup>, #enzyme<activity enzyme_const>],
    ret_activity = [#enzyme<activity enzyme_activenoneed>]
  } : (memref<?xf64>, memref<?xf64>, index, f64) -> ()
  return
}

// -----

func.func @task(%x: f64) -> f64 {
  // expected-error @below {{tasks have no fixed order to reverse}}
  omp.task {
    omp.terminator
  }
  return %x : f64
}

func.func @tangent(%x: f64, %dx: f64) -> f64 {
  %dy = enzyme.fwddiff @task(%x, %dx) {
    activity = [#enzyme<activity enzyme_dup>], ret_activity = [#enzyme<activity enzyme_dupnoneed>]
  } : (f64, f64) -> f64
  return %dy : f64
}
