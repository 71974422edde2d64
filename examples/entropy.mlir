func.func private @information(%p: f64) -> f64 {
  %log = math.log %p : f64
  %surprise = arith.negf %log : f64
  %term = arith.mulf %p, %surprise : f64
  return %term : f64
}

// The entropy of a distribution. The select hides the NaN of 0 log 0 from the value, but not from the gradient.
func.func @entropy(%p: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %p, %c0 : memref<?xf64>
  %total = affine.for %i = 0 to %n iter_args(%sum = %zero) -> f64 {
    %pi = affine.load %p[%i] : memref<?xf64>
    %term = func.call @information(%pi) : (f64) -> f64
    %least = arith.constant 1.0e-12 : f64
    %counts = arith.cmpf ogt, %pi, %least : f64
    %share = arith.select %counts, %term, %zero : f64
    %next = arith.addf %sum, %share : f64
    affine.yield %next : f64
  }
  return %total : f64
}
