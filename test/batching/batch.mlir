// RUN: enzyme-opt %s --enzyme-batch | FileCheck %s

// enzyme.batch maps a function over leading dimensions.
// CHECK-LABEL: func.func @all(
// CHECK-NEXT: call @batched_f(%arg0) : (tensor<100xf64>) -> tensor<100xf64>
// CHECK: func.func private @batched_f(
// CHECK: math.sin
func.func private @f(%x: f64) -> f64 {
  %y = math.sin %x : f64
  return %y : f64
}

func.func @all(%xs: tensor<100xf64>) -> tensor<100xf64> {
  %ys = enzyme.batch @f(%xs) <batch_shape = [100]> : (tensor<100xf64>) -> tensor<100xf64>
  return %ys : tensor<100xf64>
}
