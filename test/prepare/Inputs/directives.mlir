func.func private @omp_get_thread_num() -> i32
func.func private @omp_get_num_threads() -> i32

omp.declare_reduction @sum : f64 init {
^bb0(%shared: f64):
  %zero = arith.constant 0.0 : f64
  omp.yield(%zero : f64)
} combiner {
^bb0(%a: f64, %b: f64):
  %sum = arith.addf %a, %b : f64
  omp.yield(%sum : f64)
}

omp.declare_reduction @most : f64 init {
^bb0(%shared: f64):
  %least = arith.constant -1.0e300 : f64
  omp.yield(%least : f64)
} combiner {
^bb0(%a: f64, %b: f64):
  %most = arith.maximumf %a, %b : f64
  omp.yield(%most : f64)
}

omp.private {type = firstprivate} @copied : f64 copy {
^bb0(%from: !llvm.ptr, %to: !llvm.ptr):
  %value = llvm.load %from : !llvm.ptr -> f64
  llvm.store %value, %to : f64, !llvm.ptr
  omp.yield(%to : !llvm.ptr)
}

func.func private @square(%x: memref<?xf64>, %y: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %back = arith.constant -1 : index
  %n = memref.dim %x, %c0 : memref<?xf64>
  %last = arith.addi %n, %back : index
  omp.wsloop schedule(dynamic) {
    omp.loop_nest (%i) : index = (%last) to (%c0) inclusive step (%back) {
      %v = memref.load %x[%i] : memref<?xf64>
      %square = arith.mulf %v, %v : f64
      memref.store %square, %y[%i] : memref<?xf64>
      omp.yield
    }
  }
  return
}

// max(x^2) * sum(x^2 where x > 0) + sum(x)
func.func @loops(%x: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %x, %c0 : memref<?xf64>
  %y = memref.alloc(%n) : memref<?xf64>
  %sum = memref.alloca() : memref<f64>
  %most = memref.alloca() : memref<f64>
  %rest = memref.alloca() : memref<f64>
  memref.store %zero, %sum[] : memref<f64>
  memref.store %zero, %most[] : memref<f64>
  memref.store %zero, %rest[] : memref<f64>
  omp.parallel {
    func.call @square(%x, %y) : (memref<?xf64>, memref<?xf64>) -> ()
    omp.wsloop reduction(@sum %sum -> %s, @most %most -> %m : memref<f64>, memref<f64>) {
      omp.loop_nest (%i) : index = (%c0) to (%n) step (%c1) {
        %v = memref.load %x[%i] : memref<?xf64>
        %square = memref.load %y[%i] : memref<?xf64>
        %is_positive = arith.cmpf ogt, %v, %zero : f64
        scf.if %is_positive {
          %so_far = memref.load %s[] : memref<f64>
          %more = arith.addf %so_far, %square : f64
          memref.store %more, %s[] : memref<f64>
        }
        %best = memref.load %m[] : memref<f64>
        %better = arith.maximumf %best, %square : f64
        memref.store %better, %m[] : memref<f64>
        omp.atomic.update %rest : memref<f64> {
        ^bb0(%old: f64):
          %new = arith.addf %old, %v : f64
          omp.yield(%new : f64)
        }
        omp.yield
      }
    }
    omp.single {
      %a = memref.load %sum[] : memref<f64>
      %b = memref.load %most[] : memref<f64>
      %product = arith.mulf %a, %b : f64
      memref.store %product, %sum[] : memref<f64>
      omp.terminator
    }
    omp.terminator
  }
  %a = memref.load %sum[] : memref<f64>
  %b = memref.load %rest[] : memref<f64>
  %total = arith.addf %a, %b : f64
  memref.dealloc %y : memref<?xf64>
  return %total : f64
}

// Thread t has p[t] = x[0] * the product of its chunks of two. The result is sum(p[t] * p[t + 1]) + x[1]^2 + x[2]^2.
func.func @team(%x: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %x, %c0 : memref<?xf64>
  %parts = memref.alloca() : memref<64xf64>
  %total = memref.alloca() : memref<f64>
  memref.store %zero, %total[] : memref<f64>
  %start = llvm.alloca %one x f64 : (i32) -> !llvm.ptr
  %first = memref.load %x[%c0] : memref<?xf64>
  llvm.store %first, %start : f64, !llvm.ptr
  omp.parallel private(@copied %start -> %own : !llvm.ptr) {
    omp.wsloop nowait schedule(static = %two : i32) {
      omp.loop_nest (%i) : index = (%c0) to (%n) step (%c1) {
        %v = memref.load %x[%i] : memref<?xf64>
        %so_far = llvm.load %own : !llvm.ptr -> f64
        %product = arith.mulf %so_far, %v : f64
        llvm.store %product, %own : f64, !llvm.ptr
        omp.yield
      }
    }
    %me = func.call @omp_get_thread_num() : () -> i32
    %all = func.call @omp_get_num_threads() : () -> i32
    %after = arith.addi %me, %one : i32
    %next = arith.remsi %after, %all : i32
    %here = arith.index_cast %me : i32 to index
    %there = arith.index_cast %next : i32 to index
    %part = llvm.load %own : !llvm.ptr -> f64
    memref.store %part, %parts[%here] : memref<64xf64>
    omp.barrier
    %other = memref.load %parts[%there] : memref<64xf64>
    omp.critical {
      %so_far = memref.load %total[] : memref<f64>
      %more = math.fma %part, %other, %so_far : f64
      memref.store %more, %total[] : memref<f64>
      omp.terminator
    }
    omp.barrier
    omp.sections reduction(@sum %total -> %t : memref<f64>) {
      omp.section {
      ^bb0(%s: memref<f64>):
        %v = memref.load %x[%c1] : memref<?xf64>
        %so_far = memref.load %s[] : memref<f64>
        %more = math.fma %v, %v, %so_far : f64
        memref.store %more, %s[] : memref<f64>
        omp.terminator
      }
      omp.section {
      ^bb0(%s: memref<f64>):
        %v = memref.load %x[%c2] : memref<?xf64>
        %so_far = memref.load %s[] : memref<f64>
        %more = math.fma %v, %v, %so_far : f64
        memref.store %more, %s[] : memref<f64>
        omp.terminator
      }
      omp.terminator
    }
    omp.terminator
  }
  %result = memref.load %total[] : memref<f64>
  return %result : f64
}
