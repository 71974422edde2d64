// RUN: enzyme-opt %s --enzyme-wrap="infn=f argTys=enzyme_dup,enzyme_const,enzyme_const retTys=enzyme_dupnoneed" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=FORWARD
// RUN: enzyme-opt %s \
// RUN:   --enzyme-wrap="infn=f mode=ReverseModeCombined argTys=enzyme_active,enzyme_const,enzyme_const retTys=enzyme_active" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=REVERSE

// A buffer that holds active data gets a shadow, which starts at zero. The primal buffer is not needed here.
// FORWARD: %[[SHADOW:.*]] = memref.alloc
// FORWARD: memref.store %cst, %[[SHADOW]]
// FORWARD: memref.store %arg1, %[[SHADOW]]

// In reverse mode the shadow lives until the allocation has been reversed.
// REVERSE: memref.store %cst, %[[SHADOW:.*]][
// REVERSE: memref.load %[[SHADOW]][%arg2]
// REVERSE: %[[DX:.*]] = memref.load %[[SHADOW]][%arg1]
// REVERSE: memref.dealloc %[[SHADOW]]
// REVERSE-NEXT: return %[[DX]]
func.func @f(%x: f64, %i: index, %j: index) -> f64 {
  %scratch = memref.alloc() : memref<8xf64>
  memref.store %x, %scratch[%i] : memref<8xf64>
  %y = memref.load %scratch[%j] : memref<8xf64>
  memref.dealloc %scratch : memref<8xf64>
  return %y : f64
}
