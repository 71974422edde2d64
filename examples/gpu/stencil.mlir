// A step of Burgers' equation on a ring. A block stages its 64 cells, and a halo of one on each side.
!vector = memref<?xf64>
!tile = memref<66xf64, #gpu.address_space<workgroup>>

func.func @stencil(%u: !vector, %viscosity: f64, %next: !vector) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %c66 = arith.constant 66 : index
  %two = arith.constant 2.0 : f64
  %courant = arith.constant 0.1 : f64
  %n = memref.dim %u, %c0 : !vector
  %back = arith.subi %n, %c1 : index
  %blocks = arith.ceildivui %n, %c64 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
             workgroup(%tile: !tile) {
    %start = arith.muli %bx, %c64 : index
    %before = arith.addi %start, %back : index
    scf.for %k = %t to %c66 step %c64 {
      %j = arith.addi %before, %k : index
      %wrapped = arith.remui %j, %n : index
      %v = memref.load %u[%wrapped] : !vector
      memref.store %v, %tile[%k] : !tile
    }
    gpu.barrier
    %i = arith.addi %start, %t : index
    %inside = arith.cmpi ult, %i, %n : index
    scf.if %inside {
      %t1 = arith.addi %t, %c1 : index
      %t2 = arith.addi %t, %c2 : index
      %left = memref.load %tile[%t] : !tile
      %here = memref.load %tile[%t1] : !tile
      %right = memref.load %tile[%t2] : !tile
      %sides = arith.addf %left, %right : f64
      %twice = arith.mulf %two, %here : f64
      %curvature = arith.subf %sides, %twice : f64
      %diffusion = arith.mulf %viscosity, %curvature : f64
      %slope = arith.subf %right, %left : f64
      %speed = arith.mulf %courant, %here : f64
      %advection = arith.mulf %speed, %slope : f64
      %change = arith.subf %diffusion, %advection : f64
      %new = arith.addf %here, %change : f64
      memref.store %new, %next[%i] : !vector
    }
    gpu.terminator
  }
  return
}
