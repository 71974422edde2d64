// RUN: enzyme-opt %s --loop-hoist-pointers | FileCheck %s

#root = #llvm.tbaa_root<id = "Simple C/C++ TBAA">
#pointer = #llvm.tbaa_type_desc<id = "p1 double", members = {<#root, 0>}>
#tag = #llvm.tbaa_tag<base_type = #pointer, access_type = #pointer, offset = 0>

// If the loop does not run, the load reads a constant instead.
// CHECK-LABEL: @fills
// CHECK: %[[ADDRESS:.*]] = arith.select {{.*}}, %arg0,
// CHECK-NEXT: llvm.load %[[ADDRESS]]
// CHECK: scf.for
// CHECK-NEXT: memref.store
func.func @fills(%s: !llvm.ptr, %x: f64, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %p = llvm.load %s {tbaa = [#tag]} : !llvm.ptr -> !llvm.ptr
    %cells = builtin.unrealized_conversion_cast %p : !llvm.ptr to memref<?xf64>
    memref.store %x, %cells[%i] : memref<?xf64>
  }
  return
}

// CHECK-LABEL: @stores_a_pointer
// CHECK: scf.for
// CHECK-NEXT: llvm.load
func.func @stores_a_pointer(%s: !llvm.ptr, %q: !llvm.ptr, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %p = llvm.load %s {tbaa = [#tag]} : !llvm.ptr -> !llvm.ptr
    llvm.store %q, %p : !llvm.ptr, !llvm.ptr
  }
  return
}

// CHECK-LABEL: @checks_first
// CHECK: cf.assert
// CHECK-NEXT: llvm.load
func.func @checks_first(%s: !llvm.ptr, %x: f64, %is_valid: i1, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    cf.assert %is_valid, "out of bounds"
    %p = llvm.load %s {tbaa = [#tag]} : !llvm.ptr -> !llvm.ptr
    llvm.store %x, %p : f64, !llvm.ptr
  }
  return
}
