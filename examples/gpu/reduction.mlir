// The Euclidean norm of a vector on the host. Each block sums its squares in a tree, and adds the sum to one cell.
!vector = memref<?xf64>
!sums = memref<64xf64, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @sum_of_squares(%x: !vector, %total: memref<f64>) workgroup(%sums: !sums) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c32 = arith.constant 32 : index
      %zero = arith.constant 0.0 : f64
      %t = gpu.thread_id x
      %first = gpu.global_id x
      %blocks = gpu.grid_dim x
      %threads = gpu.block_dim x
      %all = arith.muli %blocks, %threads : index
      %n = memref.dim %x, %c0 : !vector
      %own = scf.for %i = %first to %n step %all iter_args(%s = %zero) -> f64 {
        %v = memref.load %x[%i] : !vector
        %square = arith.mulf %v, %v : f64
        %next = arith.addf %s, %square : f64
        scf.yield %next : f64
      }
      memref.store %own, %sums[%t] : !sums
      gpu.barrier
      scf.while (%half = %c32) : (index) -> index {
        %goes_on = arith.cmpi ne, %half, %c0 : index
        scf.condition(%goes_on) %half : index
      } do {
      ^bb0(%half: index):
        %works = arith.cmpi ult, %t, %half : index
        scf.if %works {
          %partner = arith.addi %t, %half : index
          %p = memref.load %sums[%t] : !sums
          %q = memref.load %sums[%partner] : !sums
          %sum = arith.addf %p, %q : f64
          memref.store %sum, %sums[%t] : !sums
        }
        gpu.barrier
        %next = arith.shrui %half, %c1 : index
        scf.yield %next : index
      }
      %leads = arith.cmpi eq, %t, %c0 : index
      scf.if %leads {
        %sum = memref.load %sums[%c0] : !sums
        %old = memref.atomic_rmw addf %sum, %total[] : (f64, memref<f64>) -> f64
      }
      gpu.return
    }
  }

  func.func @reduction(%x: !vector) -> f64 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %c256 = arith.constant 256 : index
    %zero = arith.constant 0.0 : f64
    %n = memref.dim %x, %c0 : !vector
    %blocks = arith.ceildivui %n, %c256 : index
    %result = memref.alloca() : memref<f64>
    %t0 = gpu.wait async
    %copy, %t1 = gpu.alloc async [%t0] (%n) : !vector
    %total, %t2 = gpu.alloc async [%t1] () : memref<f64>
    %t3 = gpu.memcpy async [%t2] %copy, %x : !vector, !vector
    %t4 = gpu.memset async [%t3] %total, %zero : memref<f64>, f64
    %t5 = gpu.launch_func async [%t4] @kernels::@sum_of_squares
        blocks in (%blocks, %c1, %c1) threads in (%c64, %c1, %c1) args(%copy: !vector, %total: memref<f64>)
    %t6 = gpu.memcpy async [%t5] %result, %total : memref<f64>, memref<f64>
    %t7 = gpu.dealloc async [%t6] %copy : !vector
    %t8 = gpu.dealloc async [%t7] %total : memref<f64>
    gpu.wait [%t8]
    %sum = memref.load %result[] : memref<f64>
    %norm = math.sqrt %sum : f64
    return %norm : f64
  }
}
