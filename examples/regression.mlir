// Bayesian linear regression: w ~ N(0, 2) for each feature, and y ~ N(x . w, noise) for each row.

// The random state is that of a linear congruential generator.
func.func private @uniform(%state: i64) -> (i64, f64) {
  %multiplier = arith.constant 6364136223846793005 : i64
  %increment = arith.constant 1442695040888963407 : i64
  %ulp = arith.constant 0x3BF0000000000000 : f64  // 2^-64
  %product = arith.muli %state, %multiplier : i64
  %next = arith.addi %product, %increment : i64
  %whole = arith.uitofp %next : i64 to f64
  %fraction = arith.mulf %whole, %ulp : f64
  return %next, %fraction : i64, f64
}

// Box and Muller's method.
func.func private @normal(%state: i64, %mean: f64, %deviation: f64) -> (i64, f64) {
  %minus_two = arith.constant -2.0 : f64
  %turn = arith.constant 6.283185307179586 : f64
  %second, %u = call @uniform(%state) : (i64) -> (i64, f64)
  %third, %v = call @uniform(%second) : (i64) -> (i64, f64)
  %log = math.log %u : f64
  %square = arith.mulf %log, %minus_two : f64
  %radius = math.sqrt %square : f64
  %angle = arith.mulf %v, %turn : f64
  %cosine = math.cos %angle : f64
  %standard = arith.mulf %radius, %cosine : f64
  %x = math.fma %standard, %deviation, %mean : f64
  return %third, %x : i64, f64
}

func.func private @normal_logpdf(%x: f64, %mean: f64, %deviation: f64) -> f64 {
  %minus_half = arith.constant -0.5 : f64
  %root_turn = arith.constant 2.5066282746310002 : f64
  %miss = arith.subf %x, %mean : f64
  %z = arith.divf %miss, %deviation : f64
  %square = arith.mulf %z, %z : f64
  %exponent = arith.mulf %square, %minus_half : f64
  %area = arith.mulf %deviation, %root_turn : f64
  %log = math.log %area : f64
  %score = arith.subf %exponent, %log : f64
  return %score : f64
}

func.func @regression(%start: i64, %x: memref<?x?xf64>, %noise: f64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %prior = arith.constant 2.0 : f64
  %rows = memref.dim %x, %c0 : memref<?x?xf64>
  %features = memref.dim %x, %c1 : memref<?x?xf64>
  %w = memref.alloc(%features) : memref<?xf64>
  %middle = scf.for %j = %c0 to %features step %c1 iter_args(%state = %start) -> i64 {
    %next, %weight = impulse.sample @normal(%state, %zero, %prior) <logpdf = @normal_logpdf, name = "w">
      : (i64, f64, f64) -> (i64, f64)
    memref.store %weight, %w[%j] : memref<?xf64>
    scf.yield %next : i64
  }
  %end = scf.for %i = %c0 to %rows step %c1 iter_args(%state = %middle) -> i64 {
    %mean = scf.for %j = %c0 to %features step %c1 iter_args(%sum = %zero) -> f64 {
      %feature = memref.load %x[%i, %j] : memref<?x?xf64>
      %weight = memref.load %w[%j] : memref<?xf64>
      %more = math.fma %feature, %weight, %sum : f64
      scf.yield %more : f64
    }
    %next, %y = impulse.sample @normal(%state, %mean, %noise) <logpdf = @normal_logpdf, name = "y">
      : (i64, f64, f64) -> (i64, f64)
    scf.yield %next : i64
  }
  memref.dealloc %w : memref<?xf64>
  return %end : i64
}
