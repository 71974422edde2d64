// RUN: enzyme-opt %s | FileCheck %s --check-prefix=READ
// RUN: enzyme-opt %s --enzyme-pipeline | FileCheck %s

// A chain of elementwise ops is one loop nest with the sum that ends it. The request stays as it is written.
// READ-LABEL: func.func private @f
// READ:         linalg.generic {{.*}} ins(%arg0 : tensor<100xf64>)
// READ:           math.sin
// READ-NEXT:      arith.mulf
// READ-NEXT:      arith.addf
// READ-NOT:     linalg.generic
// READ:         enzyme.autodiff @f
func.func private @f(%x: tensor<100xf64>) -> tensor<f64> {
  %zero = stablehlo.constant dense<0.0> : tensor<f64>
  %s = stablehlo.sine %x : tensor<100xf64>
  %p = stablehlo.multiply %s, %x : tensor<100xf64>
  %r = stablehlo.reduce(%p init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<100xf64>, tensor<f64>) -> tensor<f64>
  return %r : tensor<f64>
}

// CHECK-LABEL: func.func @gradient
// CHECK:         call @diffef
// CHECK:         math.cos
// CHECK-NOT:     enzyme.autodiff
func.func @gradient(%x: tensor<100xf64>) -> tensor<100xf64> {
  %one = arith.constant dense<1.0> : tensor<f64>
  %dx = enzyme.autodiff @f(%x, %one) {activity = [#enzyme<activity enzyme_active>], ret_activity = [#enzyme<activity enzyme_activenoneed>]} : (tensor<100xf64>, tensor<f64>) -> tensor<100xf64>
  return %dx : tensor<100xf64>
}
