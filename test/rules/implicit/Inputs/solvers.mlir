// Newton's method for x^2 = p, from a guess that may be the answer.
func.func @root(%p: f64, %guess: f64, %steps: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %half = arith.constant 0.5 : f64
  %root = scf.for %k = %c0 to %steps step %c1 iter_args(%x = %guess) -> f64 {
    %other = arith.divf %p, %x : f64
    %sum = arith.addf %x, %other : f64
    %next = arith.mulf %sum, %half : f64
    scf.yield %next : f64
  }
  return %root : f64
}

func.func @excess(%x: f64, %p: f64, %guess: f64, %steps: index) -> f64 {
  %square = arith.mulf %x, %x : f64
  %r = arith.subf %square, %p : f64
  return %r : f64
}

// r[i] = 3 u[i] + u[i]^3 - u[i - 1] - a u[i + 1] - f[i], on a ring.
func.func @residual(%u: memref<?xf64>, %f: memref<?xf64>, %a: f64, %sweeps: index, %r: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %three = arith.constant 3.0 : f64
  %n = memref.dim %u, %c0 : memref<?xf64>
  scf.for %i = %c0 to %n step %c1 {
    %up = arith.addi %i, %c1 : index
    %next = arith.remui %up, %n : index
    %around = arith.addi %i, %n : index
    %down = arith.subi %around, %c1 : index
    %previous = arith.remui %down, %n : index
    %here = memref.load %u[%i] : memref<?xf64>
    %left = memref.load %u[%previous] : memref<?xf64>
    %right = memref.load %u[%next] : memref<?xf64>
    %load = memref.load %f[%i] : memref<?xf64>
    %factor = math.fma %here, %here, %three : f64
    %own = arith.mulf %factor, %here : f64
    %near = math.fma %a, %right, %left : f64
    %inflow = arith.addf %near, %load : f64
    %excess = arith.subf %own, %inflow : f64
    memref.store %excess, %r[%i] : memref<?xf64>
  }
  return
}

func.func @relax(%u: memref<?xf64>, %f: memref<?xf64>, %a: f64, %sweeps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rate = arith.constant -0.2 : f64
  %n = memref.dim %u, %c0 : memref<?xf64>
  %r = memref.alloc(%n) : memref<?xf64>
  scf.for %k = %c0 to %sweeps step %c1 {
    func.call @residual(%u, %f, %a, %sweeps, %r) : (memref<?xf64>, memref<?xf64>, f64, index, memref<?xf64>) -> ()
    scf.for %i = %c0 to %n step %c1 {
      %old = memref.load %u[%i] : memref<?xf64>
      %excess = memref.load %r[%i] : memref<?xf64>
      %new = math.fma %rate, %excess, %old : f64
      memref.store %new, %u[%i] : memref<?xf64>
    }
  }
  memref.dealloc %r : memref<?xf64>
  return
}

// Each of two solutions is the load of the next solve, so the parameters are overwritten.
func.func @energy(%f: memref<?xf64>, %a: f64, %u: memref<?xf64>, %sweeps: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %u, %c0 : memref<?xf64>
  scf.for %t = %c0 to %c2 step %c1 {
    func.call @relax(%u, %f, %a, %sweeps) : (memref<?xf64>, memref<?xf64>, f64, index) -> ()
    memref.copy %u, %f : memref<?xf64> to memref<?xf64>
  }
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> f64 {
    %x = memref.load %u[%i] : memref<?xf64>
    %more = math.fma %x, %x, %sum : f64
    scf.yield %more : f64
  }
  return %total : f64
}
