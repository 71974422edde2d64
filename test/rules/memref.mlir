// RUN: enzyme-opt %s --enzyme-wrap="infn=f argTys=enzyme_dup,enzyme_dup" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=FORWARD
// RUN: enzyme-opt %s --enzyme-wrap="infn=f mode=ReverseModeCombined argTys=enzyme_dup,enzyme_dup" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=REVERSE

// Forward mode does to the shadows what the primal does to the buffers.
// FORWARD-DAG: %[[DX:.*]] = memref.load %arg1[]
// FORWARD-DAG: memref.store %[[DX]], %arg3[]

// A store reverses to a load and a clear, since the old contents no longer count. A load reverses to an addition.
// REVERSE: %[[ADJOINT:.*]] = memref.load %arg3[]
// REVERSE-NEXT: memref.store %cst, %arg3[]
// REVERSE-NEXT: %[[OLD:.*]] = memref.load %arg1[]
// REVERSE-NEXT: %[[NEW:.*]] = arith.addf %[[OLD]], %[[ADJOINT]]
// REVERSE-NEXT: memref.store %[[NEW]], %arg1[]
func.func @f(%from: memref<f64>, %to: memref<f64>) {
  %x = memref.load %from[] : memref<f64>
  memref.store %x, %to[] : memref<f64>
  return
}
