// RUN: enzyme-opt %s --canonicalize | FileCheck %s

// The counter is not carried, and its range settles the clamp. The array keeps one buffer, and the row is a view of it.
// CHECK-LABEL: @rows
// CHECK:         %[[TABLE:.*]] = memref.alloc() : memref<10x20xf32>
// CHECK:         scf.for %{{.*}} = %c0 to %c10 step %c1 {
// CHECK:           memref.store
// CHECK:         scf.for %{{.*}} = %c0 to %c10 step %c1 {
// CHECK-NOT:       arith.select
// CHECK:           memref.subview %[[TABLE]]
// CHECK:           math.tanh
// CHECK-NOT:       memref<10x20xf32> to memref<10x20xf32>
// CHECK:         memref.dealloc %[[TABLE]]
func.func @rows(%x: tensor<10x20xf32>) -> tensor<10x20xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %ten = stablehlo.constant dense<10> : tensor<i32>
  %r:2 = stablehlo.while(%i = %zero, %t = %x) : tensor<i32>, tensor<10x20xf32> cond {
    %more = stablehlo.compare LT, %i, %ten : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %row = stablehlo.dynamic_slice %t, %i, %zero, sizes = [1, 20] : (tensor<10x20xf32>, tensor<i32>, tensor<i32>) -> tensor<1x20xf32>
    %new = stablehlo.tanh %row : tensor<1x20xf32>
    %u = stablehlo.dynamic_update_slice %t, %new, %i, %zero : (tensor<10x20xf32>, tensor<1x20xf32>, tensor<i32>, tensor<i32>) -> tensor<10x20xf32>
    %next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %next, %u : tensor<i32>, tensor<10x20xf32>
  }
  return %r#1 : tensor<10x20xf32>
}
