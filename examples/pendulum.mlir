// A damped pendulum; p is (stiffness, damping, first angle).

// Its angle and velocity after 50 steps of a millisecond.
func.func private @advance(%p: memref<3xf64>, %x0: f64, %v0: f64) -> (f64, f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %steps = arith.constant 50 : index
  %h = arith.constant 1.0e-3 : f64
  %stiffness = memref.load %p[%c0] : memref<3xf64>
  %damping = memref.load %p[%c1] : memref<3xf64>
  %end:2 = scf.for %t = %c0 to %steps step %c1 iter_args(%x = %x0, %v = %v0) -> (f64, f64) {
    %sine = math.sin %x : f64
    %pull = arith.mulf %stiffness, %sine : f64
    %drag = arith.mulf %damping, %v : f64
    %force = arith.addf %pull, %drag : f64
    %dv = arith.mulf %force, %h : f64
    %v2 = arith.subf %v, %dv : f64
    %dx = arith.mulf %v2, %h : f64
    %x2 = arith.addf %x, %dx : f64
    scf.yield %x2, %v2 : f64, f64
  }
  return %end#0, %end#1 : f64, f64
}

// Fills %angles with the angle at every 50th step.
func.func @swing(%p: memref<3xf64>, %angles: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %rest = arith.constant 0.0 : f64
  %n = memref.dim %angles, %c0 : memref<?xf64>
  %start = memref.load %p[%c2] : memref<3xf64>
  scf.for %i = %c0 to %n step %c1 iter_args(%x = %start, %v = %rest) -> (f64, f64) {
    memref.store %x, %angles[%i] : memref<?xf64>
    %next:2 = func.call @advance(%p, %x, %v) : (memref<3xf64>, f64, f64) -> (f64, f64)
    scf.yield %next#0, %next#1 : f64, f64
  }
  return
}

// The sum of the squared differences between those angles and the observed ones.
func.func @misfit(%p: memref<3xf64>, %observed: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %observed, %c0 : memref<?xf64>
  %angles = memref.alloc(%n) : memref<?xf64>
  func.call @swing(%p, %angles) : (memref<3xf64>, memref<?xf64>) -> ()
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> f64 {
    %angle = memref.load %angles[%i] : memref<?xf64>
    %seen = memref.load %observed[%i] : memref<?xf64>
    %miss = arith.subf %angle, %seen : f64
    %square = arith.mulf %miss, %miss : f64
    %next = arith.addf %sum, %square : f64
    scf.yield %next : f64
  }
  memref.dealloc %angles : memref<?xf64>
  return %total : f64
}
