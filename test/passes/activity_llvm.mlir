// RUN: enzyme-opt %s --print-activity-analysis=annotate | FileCheck %s

// An llvm.func is analysed as the differentiator sees it: through branches, memory, structs and known callees.
// CHECK-LABEL: @f:
// CHECK-NEXT: "x": Active
// CHECK-NEXT: "limit": Constant
// CHECK-NEXT: "pair": Active
// CHECK-NEXT: "cell": Active
// CHECK-NEXT: "test": Constant
// CHECK-NEXT: "unused": Constant
// CHECK-NEXT: "store": Active
// CHECK-NEXT: "frozen": Active
// CHECK-NEXT: "sine": Active

// `annotate` marks the ops as they were written.
// CHECK: llvm.fcmp {{.*}} {enzyme.ici = true, enzyme.icv = true
// CHECK: llvm.store {{.*}} {enzyme.ici = false, enzyme.icv = true
// CHECK-NOT: func.func
llvm.func @f(%x: f64 {enzyme.tag = "x"}, %limit: f64 {enzyme.tag = "limit"},
             %pair: !llvm.struct<(i32, f64)> {enzyme.tag = "pair"}) -> f64 {
  %one = llvm.mlir.constant(1 : i64) : i64
  %cell = llvm.alloca %one x f64 {tag = "cell"} : (i64) -> !llvm.ptr
  %small = llvm.fcmp "olt" %x, %limit {tag = "test"} : f64
  %unused = llvm.fmul %x, %x {tag = "unused"} : f64
  %member = llvm.extractvalue %pair[1] : !llvm.struct<(i32, f64)>
  llvm.cond_br %small, ^compute, ^done(%member : f64)
^compute:
  llvm.store %x, %cell {tag = "store"} : f64, !llvm.ptr
  %y = llvm.load %cell : !llvm.ptr -> f64
  %z = llvm.freeze %y {tag = "frozen"} : f64
  %sine = llvm.call @sin(%z) {tag = "sine"} : (f64) -> f64
  llvm.br ^done(%sine : f64)
^done(%result: f64):
  llvm.return %result : f64
}

llvm.func @sin(f64) -> f64
