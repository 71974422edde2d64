// Where a planet is, `mean` radians of time after it passed the sun, on an orbit of eccentricity `e`.

// Solves Kepler's equation, x - e sin x = mean, by bisection. The answer is built of comparisons and halvings, so
// differentiating this loop gives the slope of the first bracket, which is no use: kepler.py has the rule.
func.func private @anomaly(%mean: f64, %e: f64) -> f64 {
  %half = arith.constant 0.5 : f64
  %one = arith.constant 1.0 : f64
  %tolerance = arith.constant 1.0e-14 : f64
  %first = arith.subf %mean, %one : f64
  %x:2 = scf.while (%low = %first, %width = %one) : (f64, f64) -> (f64, f64) {
    %is_wide = arith.cmpf ogt, %width, %tolerance : f64
    scf.condition(%is_wide) %low, %width : f64, f64
  } do {
  ^bb0(%low: f64, %width: f64):
    %middle = arith.addf %low, %width : f64
    %sine = math.sin %middle : f64
    %lead = arith.mulf %e, %sine : f64
    %reached = arith.subf %middle, %lead : f64
    %is_short = arith.cmpf olt, %reached, %mean : f64
    %next = arith.select %is_short, %middle, %low : f64
    %narrower = arith.mulf %width, %half : f64
    scf.yield %next, %narrower : f64, f64
  }
  return %x#0 : f64
}

// The distance from the sun, in units of the orbit's longer half-axis.
func.func @distance(%mean: f64, %e: f64) -> f64 {
  %one = arith.constant 1.0 : f64
  %x = func.call @anomaly(%mean, %e) : (f64, f64) -> f64
  %cosine = math.cos %x : f64
  %nearer = arith.mulf %e, %cosine : f64
  %r = arith.subf %one, %nearer : f64
  return %r : f64
}
