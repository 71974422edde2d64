// RUN: enzyme-opt %s --enzyme-pipeline | FileCheck %s

// An llvm.func is raised, and differentiated by the same rules. Its derivative is called as an llvm.func again.
// CHECK-LABEL: llvm.func @gradient(
// CHECK: llvm.call @diffef(%arg0, %arg1, %arg2)
// CHECK: math.cos
llvm.func @f(%p: !llvm.ptr) -> f64 {
  %x = llvm.load %p : !llvm.ptr -> f64
  %y = llvm.intr.sin(%x) : (f64) -> f64
  llvm.return %y : f64
}

llvm.func @gradient(%p: !llvm.ptr, %shadow: !llvm.ptr, %seed: f64) {
  enzyme.autodiff @f(%p, %shadow, %seed) <
    activity = [#enzyme.activity<enzyme_dup>], ret_activity = [#enzyme.activity<enzyme_activenoneed>]
  > : (!llvm.ptr, !llvm.ptr, f64) -> ()
  llvm.return
}
