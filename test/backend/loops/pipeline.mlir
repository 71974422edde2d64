// RUN: enzyme-opt %s --optimise-loops="threads=false" | FileCheck %s
// RUN: enzyme-opt %s --optimise-loops="threads=false strict" | FileCheck %s --check-prefix=STRICT
// RUN: enzyme-opt %s --optimise-loops="stop-after=loop-free-sums" | FileCheck %s --check-prefix=PART

// All the steps together vectorise a plain sum.
// CHECK: scf.for {{.*}} -> (vector<16xf64>)

// Under `strict` its order stays.
// STRICT-NOT: {{vector|fastmath}}
// STRICT: return

// `stop-after` shows the module part of the way, which finds the step that did something.
// PART: scf.for
// PART: arith.addf {{.*}} fastmath<reassoc,contract> : f64
func.func @sum(%a: memref<?xf64>, %start: f64, %n: index) -> f64 {
  %r = affine.for %i = 0 to %n iter_args(%sum = %start) -> f64 {
    %x = affine.load %a[%i] : memref<?xf64>
    %next = arith.addf %sum, %x : f64
    affine.yield %next : f64
  }
  return %r : f64
}
