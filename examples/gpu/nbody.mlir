// The acceleration of each body, under softened gravity. A body is x, y, z and its mass. A block stages 32 at a time.
!bodies = memref<?x4xf64>
!vectors = memref<?x3xf64>
!tile = memref<32x4xf64, #gpu.address_space<workgroup>>

// Beyond the end there are bodies without mass.
func.func private @part(%bodies: !bodies, %i: index, %k: index) -> f64 {
  %c0 = arith.constant 0 : index
  %n = memref.dim %bodies, %c0 : !bodies
  %exists = arith.cmpi ult, %i, %n : index
  %x = scf.if %exists -> f64 {
    %x = memref.load %bodies[%i, %k] : !bodies
    scf.yield %x : f64
  } else {
    %zero = arith.constant 0.0 : f64
    scf.yield %zero : f64
  }
  return %x : f64
}

func.func @nbody(%bodies: !bodies, %softening: f64, %accelerations: !vectors) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %bodies, %c0 : !bodies
  %blocks = arith.ceildivui %n, %c32 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1)
             workgroup(%tile: !tile) {
    %i = gpu.global_id x
    %x = func.call @part(%bodies, %i, %c0) : (!bodies, index, index) -> f64
    %y = func.call @part(%bodies, %i, %c1) : (!bodies, index, index) -> f64
    %z = func.call @part(%bodies, %i, %c2) : (!bodies, index, index) -> f64
    %a:3 = scf.for %start = %c0 to %n step %c32 iter_args(%x0 = %zero, %y0 = %zero, %z0 = %zero) -> (f64, f64, f64) {
      %staged = arith.addi %start, %t : index
      scf.for %k = %c0 to %c4 step %c1 {
        %v = func.call @part(%bodies, %staged, %k) : (!bodies, index, index) -> f64
        memref.store %v, %tile[%t, %k] : !tile
      }
      gpu.barrier
      %b:3 = scf.for %j = %c0 to %c32 step %c1 iter_args(%ax = %x0, %ay = %y0, %az = %z0) -> (f64, f64, f64) {
        %xj = memref.load %tile[%j, %c0] : !tile
        %yj = memref.load %tile[%j, %c1] : !tile
        %zj = memref.load %tile[%j, %c2] : !tile
        %mass = memref.load %tile[%j, %c3] : !tile
        %dx = arith.subf %xj, %x : f64
        %dy = arith.subf %yj, %y : f64
        %dz = arith.subf %zj, %z : f64
        %r0 = math.fma %dx, %dx, %softening : f64
        %r1 = math.fma %dy, %dy, %r0 : f64
        %r2 = math.fma %dz, %dz, %r1 : f64
        %inverse = math.rsqrt %r2 : f64
        %square = arith.mulf %inverse, %inverse : f64
        %cube = arith.mulf %square, %inverse : f64
        %pull = arith.mulf %mass, %cube : f64
        %px = arith.mulf %pull, %dx : f64
        %py = arith.mulf %pull, %dy : f64
        %pz = arith.mulf %pull, %dz : f64
        %nx = arith.addf %ax, %px : f64
        %ny = arith.addf %ay, %py : f64
        %nz = arith.addf %az, %pz : f64
        scf.yield %nx, %ny, %nz : f64, f64, f64
      }
      gpu.barrier
      scf.yield %b#0, %b#1, %b#2 : f64, f64, f64
    }
    %exists = arith.cmpi ult, %i, %n : index
    scf.if %exists {
      memref.store %a#0, %accelerations[%i, %c0] : !vectors
      memref.store %a#1, %accelerations[%i, %c1] : !vectors
      memref.store %a#2, %accelerations[%i, %c2] : !vectors
    }
    gpu.terminator
  }
  return
}
