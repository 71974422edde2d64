// RUN: enzyme-opt %s --split-input-file --loop-threads | FileCheck %s

// Independent iterations move into a function. The work is estimated at run time, to choose the number of shares.
// CHECK-LABEL: @independent(
// CHECK: call @enzyme.threads
// CHECK: call @enzyme.run_shares
// CHECK: func.func private @loop(
// CHECK:   math.exp
// CHECK: func.func private @run_share(
// CHECK:   call @loop(
func.func @independent(%a: memref<?xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %a[%i] : memref<?xf64>
    %y = math.exp %x : f64
    memref.store %y, %a[%i] : memref<?xf64>
  }
  return
}

// -----

// Each iteration here overwrites the cell that the next one reads.
// CHECK-LABEL: @dependent(
// CHECK-NOT: call
func.func @dependent(%a: memref<?xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %next = arith.addi %i, %c1 : index
    %x = memref.load %a[%i] : memref<?xf64>
    %y = math.exp %x : f64
    memref.store %y, %a[%next] : memref<?xf64>
  }
  return
}
