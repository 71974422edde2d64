// RUN: enzyme-opt %s --loop-normalise --loop-fuse-rows --canonicalize | FileCheck %s

// The two nests run over sizes that are asserted to be equal. They share their outer loop, and one row is left of %t.
// CHECK-LABEL: @rows
// CHECK: cf.assert
// CHECK: scf.for
// CHECK-NEXT: memref.alloc({{.*}}) : memref<?xf64>
// CHECK-COUNT-2: scf.for
// CHECK-NOT: scf.for
func.func @rows(%x: memref<?x?xf64> {llvm.noalias}, %y: memref<?x?xf64> {llvm.noalias}, %n: index, %k: index, %m: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %t = memref.alloc(%n, %m) : memref<?x?xf64>
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %m step %c1 {
      %v = memref.load %x[%i, %j] : memref<?x?xf64>
      %e = math.exp %v : f64
      memref.store %e, %t[%i, %j] : memref<?x?xf64>
    }
  }
  %same = arith.cmpi eq, %n, %k : index
  cf.assert %same, "the sizes differ"
  scf.for %i = %c0 to %k step %c1 {
    scf.for %j = %c0 to %m step %c1 {
      %v = memref.load %t[%i, %j] : memref<?x?xf64>
      memref.store %v, %y[%i, %j] : memref<?x?xf64>
    }
  }
  memref.dealloc %t : memref<?x?xf64>
  return
}

// The caller would see the store, so the assertion stays behind it, and the sizes keep their names.
// CHECK-LABEL: @seen
// CHECK: memref.store
// CHECK: cf.assert
func.func @seen(%x: memref<?xindex>, %n: index, %k: index) {
  memref.store %k, %x[%n] : memref<?xindex>
  %same = arith.cmpi eq, %n, %k : index
  cf.assert %same, "the sizes differ"
  return
}
