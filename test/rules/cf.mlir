// RUN: enzyme-opt %s --enzyme-wrap="infn=f argTys=enzyme_dup,enzyme_const retTys=enzyme_dupnoneed" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=FORWARD
// RUN: enzyme-opt %s \
// RUN:   --enzyme-wrap="infn=f mode=ReverseModeCombined argTys=enzyme_active,enzyme_const retTys=enzyme_active" \
// RUN:   --enzyme-pipeline | FileCheck %s --check-prefix=REVERSE

// A control-flow graph is lifted to scf first. This one turns out to be a counted loop.
// FORWARD-NOT: cf.{{br|cond_br}}
// FORWARD: scf.for

// So its tape is an array, as that of any scf.for is.
// REVERSE: %[[TAPE:.*]] = memref.alloc({{.*}}) : memref<?xf64>
// REVERSE: scf.for
// REVERSE:   memref.store %{{.*}}, %[[TAPE]]
// REVERSE: scf.for
// REVERSE:   memref.load %[[TAPE]]
func.func @f(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  cf.br ^head(%c0, %x : index, f64)
^head(%i: index, %y: f64):
  %more = arith.cmpi slt, %i, %n : index
  cf.cond_br %more, ^body, ^done
^body:
  %sin = math.sin %y : f64
  %next = arith.addi %i, %c1 : index
  cf.br ^head(%next, %sin : index, f64)
^done:
  return %y : f64
}
