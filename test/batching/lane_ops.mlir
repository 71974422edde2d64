// RUN: enzyme-opt %s --enzyme-batch-to-tensor | FileCheck %s --implicit-check-not=enzyme.

// The ops that stack, spread and take lanes become those of the tensor dialect.
// CHECK: tensor.from_elements %arg0, %arg1
// CHECK: tensor.splat %arg0
// CHECK: tensor.extract
func.func @f(%x: f64, %y: f64) -> (tensor<2xf64>, f64) {
  %both = enzyme.concat(%x, %y) : (f64, f64) -> tensor<2xf64>
  %same = "enzyme.broadcast"(%x) <{shape = array<i64: 2>}> : (f64) -> tensor<2xf64>
  %second = enzyme.extract %both[1] : (tensor<2xf64>) -> f64
  return %same, %second : tensor<2xf64>, f64
}
