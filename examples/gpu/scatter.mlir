// Each particle adds its charge to the two cells of a ring that it lies between. Positions are in cells, from 0.
!vector = memref<?xf64>

func.func @scatter(%positions: !vector, %charges: !vector, %density: !vector) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %n = memref.dim %positions, %c0 : !vector
  %cells = memref.dim %density, %c0 : !vector
  %blocks = arith.ceildivui %n, %c64 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %i = gpu.global_id x
    %exists = arith.cmpi ult, %i, %n : index
    scf.if %exists {
      %x = memref.load %positions[%i] : !vector
      %charge = memref.load %charges[%i] : !vector
      %whole = math.floor %x : f64
      %fraction = arith.subf %x, %whole : f64
      %number = arith.fptosi %whole : f64 to i64
      %cell = arith.index_cast %number : i64 to index
      %following = arith.addi %cell, %c1 : index
      %left = arith.remui %cell, %cells : index
      %right = arith.remui %following, %cells : index
      %to_right = arith.mulf %charge, %fraction : f64
      %to_left = arith.subf %charge, %to_right : f64
      %old_left = memref.atomic_rmw addf %to_left, %density[%left] : (f64, !vector) -> f64
      %old_right = memref.atomic_rmw addf %to_right, %density[%right] : (f64, !vector) -> f64
    }
    gpu.terminator
  }
  return
}
