// The function of inversion.py, for an even number of steps. They are taken in pairs, so that no buffer has two names.
func.func @wave(%speed: memref<?xf64>, %observed: memref<?xf64>, %steps: index) -> f64 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %five = arith.constant 5.0 : f64
  %ten = arith.constant 10.0 : f64
  %n = memref.dim %speed, %c0 : memref<?xf64>
  %last = affine.apply affine_map<()[n] -> (n - 1)>()[%n]
  %whole = arith.index_cast %last : index to i64
  %gaps = arith.sitofp %whole : i64 to f64
  %gap = arith.divf %ten, %gaps : f64
  %before = memref.alloc(%n) : memref<?xf64>
  %now = memref.alloc(%n) : memref<?xf64>
  affine.for %i = 0 to %n {
    %count = arith.index_cast %i : index to i64
    %place = arith.sitofp %count : i64 to f64
    %along = arith.mulf %place, %gap : f64
    %x = arith.subf %along, %five : f64
    %square = arith.mulf %x, %x : f64
    %minus = arith.negf %square : f64
    %bump = math.exp %minus : f64
    affine.store %bump, %now[%i] : memref<?xf64>
    affine.store %zero, %before[%i] : memref<?xf64>
  }
  affine.for %t = 0 to affine_map<()[steps] -> (steps floordiv 2)>()[%steps] {
    func.call @step(%before, %now, %speed) : (memref<?xf64>, memref<?xf64>, memref<?xf64>) -> ()
    func.call @step(%now, %before, %speed) : (memref<?xf64>, memref<?xf64>, memref<?xf64>) -> ()
  }
  %misfit = affine.for %i = 0 to %n iter_args(%s = %zero) -> f64 {
    %u = affine.load %now[%i] : memref<?xf64>
    %seen = affine.load %observed[%i] : memref<?xf64>
    %error = arith.subf %u, %seen : f64
    %square = arith.mulf %error, %error : f64
    %sum = arith.addf %s, %square : f64
    affine.yield %sum : f64
  }
  memref.dealloc %before : memref<?xf64>
  memref.dealloc %now : memref<?xf64>
  return %misfit : f64
}

func.func private @step(%before: memref<?xf64>, %now: memref<?xf64>, %speed: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %two = arith.constant 2.0 : f64
  %n = memref.dim %speed, %c0 : memref<?xf64>
  affine.for %i = 1 to affine_map<()[n] -> (n - 1)>()[%n] {
    %left = affine.load %now[%i - 1] : memref<?xf64>
    %middle = affine.load %now[%i] : memref<?xf64>
    %right = affine.load %now[%i + 1] : memref<?xf64>
    %old = affine.load %before[%i] : memref<?xf64>
    %c = affine.load %speed[%i] : memref<?xf64>
    %twice = arith.mulf %two, %middle : f64
    %sides = arith.addf %left, %right : f64
    %curve = arith.subf %sides, %twice : f64
    %pull = arith.mulf %c, %curve : f64
    %coast = arith.subf %twice, %old : f64
    %new = arith.addf %coast, %pull : f64
    affine.store %new, %before[%i] : memref<?xf64>
  }
  return
}
