// RUN: enzyme-opt %s \
// RUN:   --enzyme-wrap="infn=f mode=ReverseModeCombined argTys=enzyme_active,enzyme_active,enzyme_const retTys=enzyme_active" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=REVERSE

// Nothing is lowered before it is differentiated, so the adjoint of a matrix product is two matrix products.
// REVERSE-COUNT-2: linalg.matmul
// REVERSE-NOT: scf.for
!matrix = tensor<4x4xf64>
func.func @f(%a: !matrix, %b: !matrix, %c: !matrix) -> !matrix {
  %product = linalg.matmul ins(%a, %b : !matrix, !matrix) outs(%c : !matrix) -> !matrix
  return %product : !matrix
}
