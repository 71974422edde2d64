// A step of a lattice-Boltzmann fluid (D2Q9) on a torus. Each thread pulls nine populations into private memory,
// and relaxes them towards their equilibrium at the rate omega.
!lattice = memref<9x?x?xf64>
!populations = memref<9xf64, #gpu.address_space<private>>

// Direction q has the velocity (q % 3 - 1, q / 3 - 1). This gives one of the two, and its share of the weight.
func.func private @velocity(%digit: index) -> (f64, f64) {
  %c1 = arith.constant 1 : index
  %at_rest = arith.constant 0.66666666666666667 : f64
  %moving = arith.constant 0.16666666666666667 : f64
  %signed = arith.subi %digit, %c1 : index
  %number = arith.index_cast %signed : index to i64
  %velocity = arith.sitofp %number : i64 to f64
  %rests = arith.cmpi eq, %digit, %c1 : index
  %weight = arith.select %rests, %at_rest, %moving : f64
  return %velocity, %weight : f64, f64
}

func.func private @upstream(%at: index, %digit: index, %size: index) -> index {
  %c1 = arith.constant 1 : index
  %around = arith.addi %at, %size : index
  %ahead = arith.addi %around, %c1 : index
  %from = arith.subi %ahead, %digit : index
  %wrapped = arith.remui %from, %size : index
  return %wrapped : index
}

func.func @boltzmann(%old: !lattice, %omega: f64, %new: !lattice) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c8 = arith.constant 8 : index
  %c9 = arith.constant 9 : index
  %zero = arith.constant 0.0 : f64
  %one = arith.constant 1.0 : f64
  %linear = arith.constant 3.0 : f64
  %quadratic = arith.constant 4.5 : f64
  %kinetic = arith.constant -1.5 : f64
  %height = memref.dim %old, %c1 : !lattice
  %width = memref.dim %old, %c2 : !lattice
  %across = arith.ceildivui %width, %c8 : index
  %down = arith.ceildivui %height, %c8 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %across, %gy = %down, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c8, %sz = %c1)
             private(%f: !populations) {
    %x = gpu.global_id x
    %y = gpu.global_id y
    %has_x = arith.cmpi ult, %x, %width : index
    %has_y = arith.cmpi ult, %y, %height : index
    %inside = arith.andi %has_x, %has_y : i1
    scf.if %inside {
      %density, %px, %py = scf.for %q = %c0 to %c9 step %c1 iter_args(%m = %zero, %mx = %zero, %my = %zero)
          -> (f64, f64, f64) {
        %qx = arith.remui %q, %c3 : index
        %qy = arith.divui %q, %c3 : index
        %from_x = func.call @upstream(%x, %qx, %width) : (index, index, index) -> index
        %from_y = func.call @upstream(%y, %qy, %height) : (index, index, index) -> index
        %v = memref.load %old[%q, %from_y, %from_x] : !lattice
        memref.store %v, %f[%q] : !populations
        %ex, %wx = func.call @velocity(%qx) : (index) -> (f64, f64)
        %ey, %wy = func.call @velocity(%qy) : (index) -> (f64, f64)
        %vx = arith.mulf %v, %ex : f64
        %vy = arith.mulf %v, %ey : f64
        %n = arith.addf %m, %v : f64
        %nx = arith.addf %mx, %vx : f64
        %ny = arith.addf %my, %vy : f64
        scf.yield %n, %nx, %ny : f64, f64, f64
      }
      %ux = arith.divf %px, %density : f64
      %uy = arith.divf %py, %density : f64
      %uxx = arith.mulf %ux, %ux : f64
      %uu = math.fma %uy, %uy, %uxx : f64
      %base = math.fma %kinetic, %uu, %one : f64
      scf.for %q = %c0 to %c9 step %c1 {
        %qx = arith.remui %q, %c3 : index
        %qy = arith.divui %q, %c3 : index
        %ex, %wx = func.call @velocity(%qx) : (index) -> (f64, f64)
        %ey, %wy = func.call @velocity(%qy) : (index) -> (f64, f64)
        %eux = arith.mulf %ex, %ux : f64
        %eu = math.fma %ey, %uy, %eux : f64
        %rising = math.fma %quadratic, %eu, %linear : f64
        %shape = math.fma %rising, %eu, %base : f64
        %weight = arith.mulf %wx, %wy : f64
        %share = arith.mulf %weight, %density : f64
        %equilibrium = arith.mulf %share, %shape : f64
        %v = memref.load %f[%q] : !populations
        %gap = arith.subf %equilibrium, %v : f64
        %relaxed = math.fma %omega, %gap, %v : f64
        memref.store %relaxed, %new[%q, %y, %x] : !lattice
      }
    }
    gpu.terminator
  }
  return
}
