// RUN: enzyme-opt %s \
// RUN:   --enzyme-wrap="infn=f mode=ReverseModeCombined argTys=enzyme_dup,enzyme_const retTys=enzyme_active" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=REVERSE

// Every term of a sum has the same adjoint. So the reverse loop runs forwards, carries nothing and needs no tape, and
// the primal loop is gone.
// REVERSE-NOT: {{memref.alloc|math.sin}}
// REVERSE: scf.for %[[I:.*]] = %c0 to %{{.*}} step %c1 {
// REVERSE:   memref.load %arg0[%[[I]]]
// REVERSE:   math.cos
// REVERSE:   memref.store %{{.*}}, %arg1[%[[I]]]
// REVERSE-NOT: scf.for
func.func @f(%a: memref<?xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> f64 {
    %x = memref.load %a[%i] : memref<?xf64>
    %term = math.sin %x : f64
    %next = arith.addf %sum, %term : f64
    scf.yield %next : f64
  }
  return %r : f64
}
