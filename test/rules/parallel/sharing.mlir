// RUN: enzyme-opt %s --enzyme-wrap="infn=f mode=ReverseModeCombined argTys=enzyme_dup,enzyme_dup,enzyme_const" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=REVERSE

// The adjoint of a parallel loop is parallel. All iterations read x[], so they must not race to add to its shadow.
// REVERSE: scf.parallel
// REVERSE: scf.parallel
// REVERSE:   {{scf.reduce\(|atomic_rmw}}
func.func @f(%x: memref<f64> {llvm.noalias}, %y: memref<?xf64> {llvm.noalias}, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %value = memref.load %x[] : memref<f64>
    memref.store %value, %y[%i] : memref<?xf64>
  }
  return
}
