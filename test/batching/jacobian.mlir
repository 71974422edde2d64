// RUN: enzyme-opt %s --enzyme | FileCheck %s

// A Jacobian has the dimensions of the result, then those of the argument. With one input, forward mode is cheaper.
// CHECK-LABEL: func.func @whole(
// CHECK-NEXT: call @{{.*}}(%arg0) : (f64) -> tensor<3xf64>
// CHECK: fwddiffef
func.func private @f(%x: f64) -> tensor<3xf64> {
  %y = math.sin %x : f64
  %ys = tensor.splat %y : tensor<3xf64>
  return %ys : tensor<3xf64>
}

func.func @whole(%x: f64) -> tensor<3xf64> {
  %jacobian = enzyme.jacobian @f(%x) <
    activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_active>]
  > : (f64) -> tensor<3xf64>
  return %jacobian : tensor<3xf64>
}
