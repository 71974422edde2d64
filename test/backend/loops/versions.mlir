// RUN: enzyme-opt %s --loop-version | FileCheck %s

// Arrays that come from C pointers may overlap. Their addresses are compared at run time, and if they are apart, a
// copy of the loop runs on views that say so.
// CHECK-COUNT-2: llvm.ptrtoint
// CHECK: scf.if
// CHECK-NEXT: unrealized_conversion_cast {{.*}} {enzyme.apart
// CHECK-NEXT: unrealized_conversion_cast {{.*}} {enzyme.apart
// CHECK-NEXT: scf.for
// CHECK: } else {
// CHECK-NEXT: scf.for
func.func @copy(%p: !llvm.ptr, %q: !llvm.ptr, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %from = builtin.unrealized_conversion_cast %p : !llvm.ptr to memref<?xf64>
  %to = builtin.unrealized_conversion_cast %q : !llvm.ptr to memref<?xf64>
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %from[%i] : memref<?xf64>
    memref.store %x, %to[%i] : memref<?xf64>
  }
  return
}
