// RUN: enzyme-opt %s \
// RUN:   --enzyme-wrap="infn=f mode=ForwardMode argTys=enzyme_dup,enzyme_const retTys=enzyme_dup" | FileCheck %s

// The inner loop gives the same in every iteration. It runs once, before the outer loop, if that runs at all.
// CHECK: %[[TOTAL:.*]]:2 = scf.if
// CHECK:   scf.for
// CHECK: } else {
// CHECK: scf.for
// CHECK-NOT: scf.for
// CHECK:   arith.divf %{{.*}}, %[[TOTAL]]#0
func.func @f(%a: memref<?xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> f64 {
    %total = scf.for %j = %c0 to %n step %c1 iter_args(%part = %zero) -> f64 {
      %y = memref.load %a[%j] : memref<?xf64>
      %more = arith.addf %part, %y : f64
      scf.yield %more : f64
    }
    %x = memref.load %a[%i] : memref<?xf64>
    %share = arith.divf %x, %total : f64
    %next = arith.addf %sum, %share : f64
    scf.yield %next : f64
  }
  return %r : f64
}
