// Squared error of one LSTM layer over a sequence. The rows of w, u and b are the gates: input, forget, output, update.
func.func private @sigmoid(%x: f64) -> f64 {
  %one = arith.constant 1.0 : f64
  %minus = arith.negf %x : f64
  %e = math.exp %minus : f64
  %below = arith.addf %one, %e : f64
  %r = arith.divf %one, %below : f64
  return %r : f64
}

func.func @lstm(%w: memref<?x?xf64>, %u: memref<?x?xf64>, %b: memref<?xf64>, %x: memref<?x?xf64>, %y: memref<?x?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %steps = memref.dim %x, %c0 : memref<?x?xf64>
  %inputs = memref.dim %x, %c1 : memref<?x?xf64>
  %units = memref.dim %y, %c1 : memref<?x?xf64>
  %rows = memref.dim %b, %c0 : memref<?xf64>
  %hidden = memref.alloca(%units) : memref<?xf64>
  %cell = memref.alloca(%units) : memref<?xf64>
  %gates = memref.alloca(%rows) : memref<?xf64>
  scf.for %i = %c0 to %units step %c1 {
    memref.store %zero, %hidden[%i] : memref<?xf64>
    memref.store %zero, %cell[%i] : memref<?xf64>
  }
  %loss = scf.for %t = %c0 to %steps step %c1 iter_args(%l = %zero) -> f64 {
    scf.for %r = %c0 to %rows step %c1 {
      %bias = memref.load %b[%r] : memref<?xf64>
      %fed = scf.for %j = %c0 to %inputs step %c1 iter_args(%s = %bias) -> f64 {
        %wj = memref.load %w[%r, %j] : memref<?x?xf64>
        %xj = memref.load %x[%t, %j] : memref<?x?xf64>
        %term = arith.mulf %wj, %xj : f64
        %next = arith.addf %s, %term : f64
        scf.yield %next : f64
      }
      %gate = scf.for %j = %c0 to %units step %c1 iter_args(%s = %fed) -> f64 {
        %uj = memref.load %u[%r, %j] : memref<?x?xf64>
        %hj = memref.load %hidden[%j] : memref<?xf64>
        %term = arith.mulf %uj, %hj : f64
        %next = arith.addf %s, %term : f64
        scf.yield %next : f64
      }
      memref.store %gate, %gates[%r] : memref<?xf64>
    }
    %after = scf.for %i = %c0 to %units step %c1 iter_args(%s = %l) -> f64 {
      %second = arith.addi %i, %units : index
      %third = arith.addi %second, %units : index
      %fourth = arith.addi %third, %units : index
      %g0 = memref.load %gates[%i] : memref<?xf64>
      %g1 = memref.load %gates[%second] : memref<?xf64>
      %g2 = memref.load %gates[%third] : memref<?xf64>
      %g3 = memref.load %gates[%fourth] : memref<?xf64>
      %input = func.call @sigmoid(%g0) : (f64) -> f64
      %forget = func.call @sigmoid(%g1) : (f64) -> f64
      %output = func.call @sigmoid(%g2) : (f64) -> f64
      %update = math.tanh %g3 : f64
      %old = memref.load %cell[%i] : memref<?xf64>
      %kept = arith.mulf %forget, %old : f64
      %added = arith.mulf %input, %update : f64
      %c = arith.addf %kept, %added : f64
      %squashed = math.tanh %c : f64
      %h = arith.mulf %output, %squashed : f64
      memref.store %c, %cell[%i] : memref<?xf64>
      memref.store %h, %hidden[%i] : memref<?xf64>
      %target = memref.load %y[%t, %i] : memref<?x?xf64>
      %error = arith.subf %h, %target : f64
      %square = arith.mulf %error, %error : f64
      %next = arith.addf %s, %square : f64
      scf.yield %next : f64
    }
    scf.yield %after : f64
  }
  return %loss : f64
}
