// RUN: enzyme-opt %s --enzyme --remove-unnecessary-enzyme-ops --canonicalize \
// RUN:   | FileCheck %s --implicit-check-not=enzyme.push
// RUN: enzyme-opt %s --enzyme=plan=false | FileCheck %s --check-prefix=UNPLANNED

// The reverse sweep needs x and the old y. It can load x again, since nothing overwrites it, so only y is stored.
// CHECK-LABEL: func.func private @diffef(
// CHECK: %[[TAPE:.*]] = memref.alloc(
// CHECK-NOT: memref.alloc
// CHECK: scf.for
// CHECK:   memref.store %{{.*}}, %[[TAPE]]
// CHECK: scf.for
// CHECK-DAG: memref.load %[[TAPE]]
// CHECK-DAG: memref.load %arg0

// Without the planner, every value is pushed and popped.
// UNPLANNED-COUNT-2: "enzyme.push"
// UNPLANNED-COUNT-2: "enzyme.pop"
func.func @f(%a: memref<?xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f64
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%y = %one) -> f64 {
    %x = memref.load %a[%i] : memref<?xf64>
    %next = arith.mulf %y, %x : f64
    scf.yield %next : f64
  }
  return %r : f64
}

func.func @gradient(%a: memref<?xf64> {llvm.noalias}, %da: memref<?xf64> {llvm.noalias}, %n: index, %seed: f64) {
  enzyme.autodiff @f(%a, %da, %n, %seed) <
    activity = [#enzyme.activity<enzyme_dup>, #enzyme.activity<enzyme_const>],
    ret_activity = [#enzyme.activity<enzyme_activenoneed>]
  > : (memref<?xf64>, memref<?xf64>, index, f64) -> ()
  return
}
