// RUN: enzyme-opt %s --enzyme | FileCheck %s

// The solver runs as it is, and the derivative solves a linear system.
// CHECK-LABEL: func.func private @diffeslope_of(
// CHECK:         call @library({{.*}} {enzyme.solver
// CHECK:         call @excess.flat({{.*}} {enzyme.root
// CHECK:         call @augmented_excess(
// CHECK:         call @excess.linear_solver({{.*}} {enzyme.solver
// CHECK:         call @excess.defect({{.*}} {enzyme.root
// CHECK:         call @diffeexcess(

func.func private @library(f64) -> f64 attributes {enzyme.implicit = @excess}

func.func private @excess(%x: f64, %p: f64) -> f64 {
  %e = math.exp %x : f64
  %r = arith.subf %e, %p : f64
  return %r : f64
}

func.func private @slope_of(%p: f64) -> f64 {
  %x = func.call @library(%p) : (f64) -> f64
  return %x : f64
}

func.func @slope(%p: f64, %dx: f64) -> f64 {
  %dp = enzyme.autodiff @slope_of(%p, %dx)
      <activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_activenoneed>]>
      : (f64, f64) -> f64
  return %dp : f64
}
