// Each fault is on the line that names it in a comment.

func.func private @root(%x: f64) -> f64 {
  %half = arith.constant 0.5 : f64
  %y = math.powf %x, %half : f64 // root
  return %y : f64
}

// The sum of w[i] * sqrt(x[i]), in a callee, in a branch, in a loop.
func.func @weighted(%x: memref<?xf64>, %w: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %limit = arith.constant 100.0 : f64
  %n = memref.dim %x, %c0 : memref<?xf64>
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> f64 {
    %xi = memref.load %x[%i] : memref<?xf64>
    %wi = memref.load %w[%i] : memref<?xf64>
    %is_small = arith.cmpf olt, %xi, %limit : f64 // limit
    %term = scf.if %is_small -> f64 {
      %r = func.call @root(%xi) : (f64) -> f64 // call of root
      %t = arith.mulf %r, %wi : f64
      scf.yield %t : f64
    } else {
      scf.yield %zero : f64
    }
    %next = arith.addf %sum, %term : f64
    scf.yield %next : f64
  }
  return %total : f64
}

// The first root's infinity is dropped by the clamp before it, and the first kink is multiplied by zero.
func.func @decoys(%x: f64, %y: f64, %z: f64) -> f64 {
  %zero = arith.constant 0.0 : f64
  %half = arith.constant 0.5 : f64
  %one = arith.constant 1.0 : f64
  %ay = math.absf %y : f64
  %square = arith.mulf %ay, %ay : f64
  %shifted = arith.subf %y, %z : f64
  %kinked = arith.maximumf %shifted, %zero : f64 // maximum
  %rz = math.cbrt %z : f64 // cbrt
  %clamped = arith.maximumf %x, %zero : f64
  %rx = math.powf %clamped, %half : f64
  %a = arith.addf %rx, %rz : f64
  %b = arith.addf %square, %kinked : f64
  %c = arith.addf %a, %b : f64
  return %c : f64
}

func.func private @cube(%x: f64) -> f64 {
  %square = arith.mulf %x, %x : f64
  %cube = arith.mulf %square, %x : f64
  return %cube : f64
}

// The error goes round the loop and through memory, so that from the second step on every op has it.
func.func @orbit(%x: f64, %steps: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rate = arith.constant 1.0e-3 : f64
  %state = memref.alloca() : memref<2xf64>
  memref.store %x, %state[%c1] : memref<2xf64>
  %last = arith.subi %steps, %c1 : index
  %late = arith.subi %last, %c1 : index
  scf.for %i = %c0 to %steps step %c1 {
    %old = memref.load %state[%c1] : memref<2xf64>
    %pull = math.cos %old : f64
    %change = arith.mulf %pull, %rate : f64
    %new = arith.addf %old, %change : f64
    %is_late = arith.cmpi sge, %i, %late : index
    %next = scf.if %is_late -> f64 {
      %cubed = func.call @cube(%new) : (f64) -> f64 // call of cube
      scf.yield %cubed : f64
    } else {
      scf.yield %new : f64
    }
    memref.store %next, %state[%c1] : memref<2xf64>
  } {enzyme.enable_checkpointing}
  %end = memref.load %state[%c1] : memref<2xf64>
  return %end : f64
}

func.func @stopped(%x: f64) -> f64 {
  %sine = math.sin %x : f64
  %fixed = enzyme.ignore_derivatives %sine : f64 -> f64 // stop
  %grown = math.exp %fixed : f64
  %y = arith.mulf %grown, %x : f64
  return %y : f64
}

func.func @stairs(%x: f64) -> f64 {
  %step = math.floor %x : f64 // floor
  %y = arith.mulf %step, %x : f64
  %z = math.sqrt %y : f64
  return %z : f64
}

func.func @steep(%x: f64) -> f64 {
  %y = math.sqrt %x : f64 // sqrt
  return %y : f64
}

func.func @special_case(%x: f64) -> f64 {
  %zero = arith.constant 0.0 : f64
  %is_zero = arith.cmpf oeq, %x, %zero : f64 // equal
  cf.cond_br %is_zero, ^special, ^general
^special:
  return %zero : f64
^general:
  %y = math.sin %x : f64
  return %y : f64
}

#each = affine_map<(i) -> (i)>
func.func @layer(%x: tensor<3xf32>, %out: memref<3xf32>) {
  %zero = arith.constant 0.0 : f32
  %grown = math.expm1 %x : tensor<3xf32>
  %empty = tensor.empty() : tensor<3xf32>
  %y = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]} // relu
      ins(%grown : tensor<3xf32>) outs(%empty : tensor<3xf32>) {
  ^bb0(%a: f32, %unused: f32):
    %b = arith.maximumf %a, %zero : f32
    linalg.yield %b : f32
  } -> tensor<3xf32>
  affine.for %i = 0 to 3 {
    %cell = tensor.extract %y[%i] : tensor<3xf32>
    affine.store %cell, %out[%i] : memref<3xf32>
  }
  return
}

enzyme.custom_reverse_rule @halved { // rule in MLIR
  enzyme.custom_reverse_rule.augmented_primal (%x: f64) -> f64 {
    %y = arith.addf %x, %x : f64
    enzyme.yield %y : f64
  }
  enzyme.custom_reverse_rule.reverse (%d: f64) -> f64 {
    enzyme.yield %d : f64
  }
  enzyme.yield
} attributes {activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_active>],
              function_type = (f64) -> f64}

func.func private @twice(%x: f64) -> f64 attributes {enzyme.custom_rule = @halved} {
  %y = arith.addf %x, %x : f64
  return %y : f64
}

func.func @doubling(%x: f64) -> f64 {
  %a = math.sin %x : f64
  %b = func.call @twice(%a) : (f64) -> f64 // call of twice
  %c = math.exp %b : f64
  return %c : f64
}

func.func @logistic(%x: f64, %steps: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f64
  %rate = arith.constant 3.9 : f64
  %end = scf.for %i = %c0 to %steps step %c1 iter_args(%y = %x) -> f64 {
    %rest = arith.subf %one, %y : f64
    %product = arith.mulf %y, %rest : f64
    %next = arith.mulf %product, %rate : f64
    scf.yield %next : f64
  }
  return %end : f64
}

func.func @spiral(%z: complex<f64>, %r: f64) -> (complex<f64>, i1) {
  %zero = arith.constant 0.0 : f64
  %size = math.absf %r : f64 // abs
  %factor = complex.create %size, %r : complex<f64>
  %turned = complex.exp %z : complex<f64>
  %w = complex.mul %turned, %factor : complex<f64>
  %is_ahead = arith.cmpf ogt, %r, %zero : f64
  return %w, %is_ahead : complex<f64>, i1
}
