// RUN: enzyme-opt %s --split-input-file --verify-diagnostics \
// RUN:   --enzyme-wrap="infn=f mode=ReverseModeCombined argTys=enzyme_active retTys=enzyme_active"

// Ops that have a rule, in forms that the rule cannot follow.

// The floats are moved as integers.
func.func @f(%x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %bytes = memref.alloca() : memref<16xi8>
  %floats = memref.view %bytes[%c0][] : memref<16xi8> to memref<2xf64>
  %words = memref.view %bytes[%c0][] : memref<16xi8> to memref<2xi64>
  affine.store %x, %floats[0] : memref<2xf64>
  %word = affine.load %words[0] : memref<2xi64>
  // expected-error @below {{of an integer that may be the bits of an active float}}
  affine.store %word, %words[1] : memref<2xi64>
  %r = affine.load %floats[1] : memref<2xf64>
  return %r : f64
}

// -----

func.func @f(%x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %from = memref.alloca() : memref<8xi8>
  %to = memref.alloca() : memref<8xi8>
  %in = memref.view %from[%c0][] : memref<8xi8> to memref<f64>
  %out = memref.view %to[%c0][] : memref<8xi8> to memref<f64>
  memref.store %x, %in[] : memref<f64>
  // expected-error @below {{cannot reverse this 'memref.copy' of 'memref<8xi8>'}}
  memref.copy %from, %to : memref<8xi8> to memref<8xi8>
  %r = memref.load %out[] : memref<f64>
  return %r : f64
}

// -----

func.func @f(%x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i64
  %bytes = memref.alloca() : memref<8xi8>
  %float = memref.view %bytes[%c0][] : memref<8xi8> to memref<f64>
  %word = memref.view %bytes[%c0][] : memref<8xi8> to memref<i64>
  memref.store %x, %float[] : memref<f64>
  // expected-error @below {{cannot follow this 'memref.atomic_rmw' of an integer}}
  %old = memref.atomic_rmw addi %one, %word[] : (i64, memref<i64>) -> i64
  %r = memref.load %float[] : memref<f64>
  return %r : f64
}

// -----

func.func @f(%x: f64) -> f64 {
  %cell = memref.alloca() : memref<f64>
  memref.store %x, %cell[] : memref<f64>
  // expected-error @below {{'enzyme.ignore_derivatives' takes a value, not memory}}
  %frozen = enzyme.ignore_derivatives %cell : memref<f64> -> memref<f64>
  %r = memref.load %frozen[] : memref<f64>
  return %r : f64
}

// -----

func.func @f(%x: f64) -> f64 {
  %t = tensor.from_elements %x : tensor<f64>
  %any = tensor.cast %t : tensor<f64> to tensor<*xf64>
  // expected-error @below {{cannot follow 'bufferization.to_buffer' without a rank}}
  %buffer = bufferization.to_buffer %any : tensor<*xf64> to memref<*xf64>
  %cell = memref.cast %buffer : memref<*xf64> to memref<f64>
  %r = memref.load %cell[] : memref<f64>
  return %r : f64
}

// -----

!strided = memref<2xf64, strided<[3]>>
func.func @f(%x: f64) -> f64 {
  %t = tensor.splat %x : tensor<2xf64>
  // expected-error @below {{cannot allocate the 'memref<2xf64, strided<[3]>>' of this 'bufferization.to_buffer'}}
  %buffer = bufferization.to_buffer %t : tensor<2xf64> to !strided
  %r = affine.load %buffer[1] : !strided
  return %r : f64
}

// -----

func.func @f(%x: f64) -> f64 {
  %lanes = vector.broadcast %x : f64 to vector<[2]xf64>
  %sines = math.sin %lanes : vector<[2]xf64>
  // expected-error @below {{cannot count the lanes of this 'vector<[2]xf64>'}}
  %r = vector.reduction <mul>, %sines : vector<[2]xf64> into f64
  return %r : f64
}

// -----

func.func private @g(f64) -> f64 attributes {enzyme.custom_rule = @rule}
enzyme.custom_reverse_rule @rule {
  enzyme.custom_reverse_rule.augmented_primal (%x: f64) -> f64 { enzyme.yield %x : f64 }
  enzyme.custom_reverse_rule.reverse (%dy: f64) { enzyme.yield }
  enzyme.yield
} <
  activity = [#enzyme.activity<enzyme_const>], ret_activity = [#enzyme.activity<enzyme_active>]
> attributes {function_type = (f64) -> f64}
func.func @f(%x: f64) -> f64 {
  // expected-error @below {{no custom rule of 'g' covers this 'func.call', where #0 are active}}
  %r = call @g(%x) : (f64) -> f64
  return %r : f64
}

// -----

func.func @f(%x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %t = tensor.splat %x : tensor<1xf64>
  %size = tensor.dim %t, %c0 : tensor<1xf64>
  %shape = tensor.from_elements %size : tensor<1xindex>
  %any = func.call @forget_rank(%t) : (tensor<1xf64>) -> tensor<*xf64>
  // expected-error @below {{cannot reverse a 'tensor.reshape' without a rank}}
  %back = tensor.reshape %any(%shape) : (tensor<*xf64>, tensor<1xindex>) -> tensor<?xf64>
  %r = tensor.extract %back[%c0] : tensor<?xf64>
  return %r : f64
}
func.func private @forget_rank(%t: tensor<1xf64>) -> tensor<*xf64> attributes {no_inline} {
  %any = tensor.cast %t : tensor<1xf64> to tensor<*xf64>
  return %any : tensor<*xf64>
}

// -----

!filter = tensor<?x3x3x1xf64>
!transformed = tensor<6x6x1x?xf64>
func.func @f(%x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %filter = tensor.splat %x[%c1] : !filter
  %empty = tensor.empty(%c1) : !transformed
  // expected-error @below {{which takes static shapes and floats of one type}}
  %t = linalg.winograd_filter_transform fmr(F_4_3) ins(%filter : !filter) outs(%empty : !transformed) -> !transformed
  %r = tensor.extract %t[%c0, %c0, %c0, %c0] : !transformed
  return %r : f64
}

// -----

func.func @f(%x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %pair = vector.broadcast %x : f64 to vector<2xf64>
  %pairs = tensor.splat %pair : tensor<1xvector<2xf64>>
  %i = arith.fptoui %x : f64 to i64
  %at = arith.index_cast %i : i64 to index
  // expected-error @below {{apart, as its array holds vectors}}
  %read = vector.transfer_read %pairs[%at], %pair : tensor<1xvector<2xf64>>, vector<1x2xf64>
  %r = vector.extract %read[0, 0] : f64 from vector<1x2xf64>
  return %r : f64
}

// -----

!encoded = tensor<2xf64, "encoded">
func.func @f(%x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %start = tensor.splat %x : !encoded
  // expected-error @below {{that this 'scf.forall' shares in a buffer}}
  %all = scf.forall (%i) in (2) shared_outs(%shared = %start) -> !encoded {
    %y = math.sin %x : f64
    %one = tensor.splat %y : tensor<1xf64, "encoded">
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %one into %shared[%i] [1] [1] : tensor<1xf64, "encoded"> into !encoded
    }
  }
  %r = tensor.extract %all[%c0] : !encoded
  return %r : f64
}
