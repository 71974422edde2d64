// RUN: enzyme-opt %s --split-input-file --verify-diagnostics \
// RUN:   --enzyme-wrap="infn=f mode=ReverseModeCombined argTys=enzyme_dup,enzyme_const"

func.func @f(%x: memref<?xf64>, %n: index) {
  gpu.launch blocks(%b, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n) threads(%t, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
    %v = memref.load %x[%t] : memref<?xf64>
    // expected-error @below {{which thread's value it keeps depends on the order of the threads}}
    %old = memref.atomic_rmw maximumf %v, %x[%n] : (f64, memref<?xf64>) -> f64
    gpu.terminator
  }
  return
}

// -----

func.func @f(%x: memref<?xf64>, %n: index) {
  gpu.launch blocks(%b, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n) threads(%t, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
    %v = memref.load %x[%t] : memref<?xf64>
    // expected-error @below {{the old value that it returns depends on the order of the threads}}
    %old = memref.atomic_rmw addf %v, %x[%n] : (f64, memref<?xf64>) -> f64
    memref.store %old, %x[%t] : memref<?xf64>
    gpu.terminator
  }
  return
}

// -----

func.func @f(%x: memref<?xf64>, %n: index) {
  gpu.launch blocks(%b, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n) threads(%t, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
    %v = memref.load %x[%t] : memref<?xf64>
    // expected-error @below {{which is no plain sum, product, maximum or minimum of floats}}
    %r = gpu.all_reduce %v uniform {
    ^bb0(%p: f64, %q: f64):
      %angle = math.atan2 %p, %q : f64
      gpu.yield %angle : f64
    } : (f64) -> f64
    memref.store %r, %x[%t] : memref<?xf64>
    gpu.terminator
  }
  return
}

// -----

func.func @f(%x: memref<?xf64>, %n: index) {
  // expected-error @below {{clusters of blocks are not supported}}
  gpu.launch clusters(%c, %cy, %cz) in (%kx = %n, %ky = %n, %kz = %n) blocks(%b, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
             threads(%t, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
    gpu.terminator
  }
  return
}
