// Uses the dialect that toy.py defines.
func.func @neuron(%weight: f64, %x: f64) -> f64 {
  %doubled = "toy.twice"(%x) : (f64) -> f64
  %input = arith.mulf %weight, %doubled : f64
  %output = "toy.sigmoid"(%input) : (f64) -> f64
  return %output : f64
}
