// The Fisher-KPP equation, u_t = diffusion u_xx + growth u (1 - u), by explicit steps. The ends are held fixed.

// One step, in place. The rates are per step, and distances are in cells.
func.func private @step(%u: memref<?xf64>, %diffusion: f64, %growth: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f64
  %two = arith.constant 2.0 : f64
  %cells = memref.dim %u, %c0 : memref<?xf64>
  %last = arith.subi %cells, %c1 : index
  %old = memref.alloc(%cells) : memref<?xf64>
  memref.copy %u, %old : memref<?xf64> to memref<?xf64>
  scf.for %i = %c1 to %last step %c1 {
    %before = arith.subi %i, %c1 : index
    %after = arith.addi %i, %c1 : index
    %left = memref.load %old[%before] : memref<?xf64>
    %here = memref.load %old[%i] : memref<?xf64>
    %right = memref.load %old[%after] : memref<?xf64>
    %sides = arith.addf %left, %right : f64
    %twice = arith.mulf %two, %here : f64
    %curvature = arith.subf %sides, %twice : f64
    %spread = arith.mulf %diffusion, %curvature : f64
    %room = arith.subf %one, %here : f64
    %crowding = arith.mulf %here, %room : f64
    %born = arith.mulf %growth, %crowding : f64
    %change = arith.addf %spread, %born : f64
    %new = arith.addf %here, %change : f64
    memref.store %new, %u[%i] : memref<?xf64>
  }
  memref.dealloc %old : memref<?xf64>
  return
}

func.func @simulate(%rates: memref<2xf64>, %u: memref<?xf64>, %steps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %diffusion = memref.load %rates[%c0] : memref<2xf64>
  %growth = memref.load %rates[%c1] : memref<2xf64>
  scf.for %t = %c0 to %steps step %c1 {
    func.call @step(%u, %diffusion, %growth) : (memref<?xf64>, f64, f64) -> ()
  } {enzyme.enable_checkpointing = true}
  return
}

// The sum of squared differences between what is observed and where the model ends up.
func.func @misfit(%rates: memref<2xf64>, %start: memref<?xf64>, %observed: memref<?xf64>, %steps: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %cells = memref.dim %start, %c0 : memref<?xf64>
  %u = memref.alloc(%cells) : memref<?xf64>
  memref.copy %start, %u : memref<?xf64> to memref<?xf64>
  func.call @simulate(%rates, %u, %steps) : (memref<2xf64>, memref<?xf64>, index) -> ()
  %sum = scf.for %i = %c0 to %cells step %c1 iter_args(%so_far = %zero) -> f64 {
    %modelled = memref.load %u[%i] : memref<?xf64>
    %seen = memref.load %observed[%i] : memref<?xf64>
    %error = arith.subf %modelled, %seen : f64
    %square = arith.mulf %error, %error : f64
    %more = arith.addf %so_far, %square : f64
    scf.yield %more : f64
  }
  memref.dealloc %u : memref<?xf64>
  return %sum : f64
}
