// RUN: enzyme-opt %s --expand-impulse --inline --canonicalize | FileCheck %s --implicit-check-not=impulse.

// Simulating a generative function draws each choice, scores it, and records the selected ones in a trace.
// CHECK-LABEL: func.func @run(
// CHECK: %[[DRAWN:.*]]:2 = call @draw(%arg0)
// CHECK: call @score(%[[DRAWN]]#1)
// CHECK: tensor.{{insert|from_elements}} %[[DRAWN]]#1
func.func @run(%state: i64) -> (tensor<1x1xf64>, f64) {
  %trace, %weight, %next, %x = impulse.simulate @model(%state) <selection = [[#impulse.symbol<1>]]>
      : (i64) -> (tensor<1x1xf64>, f64, i64, f64)
  return %trace, %weight : tensor<1x1xf64>, f64
}

func.func private @model(%state: i64) -> (i64, f64) {
  %next, %x = impulse.sample @draw(%state) <logpdf = @score, symbol = <1>> : (i64) -> (i64, f64)
  return %next, %x : i64, f64
}

func.func private @draw(i64) -> (i64, f64)
func.func private @score(f64) -> f64
