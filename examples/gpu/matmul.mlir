// C = A B, in tiles of 16 x 16 that a block stages in workgroup memory.
!matrix = memref<?x?xf64>
!tile = memref<16x16xf64, #gpu.address_space<workgroup>>

// Zero beyond the edges.
func.func private @cell(%m: !matrix, %row: index, %column: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %m, %c0 : !matrix
  %columns = memref.dim %m, %c1 : !matrix
  %has_row = arith.cmpi ult, %row, %rows : index
  %has_column = arith.cmpi ult, %column, %columns : index
  %inside = arith.andi %has_row, %has_column : i1
  %x = scf.if %inside -> f64 {
    %x = memref.load %m[%row, %column] : !matrix
    scf.yield %x : f64
  } else {
    %zero = arith.constant 0.0 : f64
    scf.yield %zero : f64
  }
  return %x : f64
}

func.func @matmul(%a: !matrix, %b: !matrix, %c: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %zero = arith.constant 0.0 : f64
  %rows = memref.dim %c, %c0 : !matrix
  %columns = memref.dim %c, %c1 : !matrix
  %depth = memref.dim %a, %c1 : !matrix
  %across = arith.ceildivui %columns, %c16 : index
  %down = arith.ceildivui %rows, %c16 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %across, %gy = %down, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c16, %sy = %c16, %sz = %c1)
             workgroup(%of_a: !tile, %of_b: !tile) {
    %row = gpu.global_id y
    %column = gpu.global_id x
    %total = scf.for %start = %c0 to %depth step %c16 iter_args(%so_far = %zero) -> f64 {
      %ka = arith.addi %start, %tx : index
      %kb = arith.addi %start, %ty : index
      %x = func.call @cell(%a, %row, %ka) : (!matrix, index, index) -> f64
      %y = func.call @cell(%b, %kb, %column) : (!matrix, index, index) -> f64
      memref.store %x, %of_a[%ty, %tx] : !tile
      memref.store %y, %of_b[%ty, %tx] : !tile
      gpu.barrier
      %sum = scf.for %k = %c0 to %c16 step %c1 iter_args(%s = %so_far) -> f64 {
        %p = memref.load %of_a[%ty, %k] : !tile
        %q = memref.load %of_b[%k, %tx] : !tile
        %pq = arith.mulf %p, %q : f64
        %next = arith.addf %s, %pq : f64
        scf.yield %next : f64
      }
      gpu.barrier
      scf.yield %sum : f64
    }
    %has_row = arith.cmpi ult, %row, %rows : index
    %has_column = arith.cmpi ult, %column, %columns : index
    %inside = arith.andi %has_row, %has_column : i1
    scf.if %inside {
      memref.store %total, %c[%row, %column] : !matrix
    }
    gpu.terminator
  }
  return
}
