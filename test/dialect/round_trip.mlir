// Every op in the newest syntax. Each line that follows is printed just as it is written here.
// RUN: enzyme-opt %s | enzyme-opt --mlir-print-op-generic --mlir-print-debuginfo | enzyme-opt > %t
// RUN: grep -v '^//' %s > %t.written
// RUN: diff %t.written %t
#map = affine_map<(d0) -> (d0 + 1)>
module {
  func.func private @f(f64) -> f64
  func.func private @"mixed \C3\A9"(f16, memref<f32>, i32, f64) -> (f16, f32, i32, f64)
  llvm.func @native(!llvm.ptr, f64) -> f64
  llvm.func @nothing(!llvm.ptr)
  func.func private @softplus(f64) -> f64 attributes {enzyme.custom_rule = @softplus_rule}
  enzyme.custom_reverse_rule @softplus_rule {
    %0 = "enzyme.init"() : () -> !enzyme.Cache<f64>
    enzyme.custom_reverse_rule.augmented_primal (%arg0: f64) -> f64 {
      "enzyme.push"(%0, %arg0) : (!enzyme.Cache<f64>, f64) -> ()
      enzyme.yield %arg0 : f64
    }
    enzyme.custom_reverse_rule.reverse (%arg0: f64) -> f64 attributes {note} {
      %1 = "enzyme.pop"(%0) : (!enzyme.Cache<f64>) -> f64
      enzyme.yield {note} %1 : f64
    }
    enzyme.yield
  } attributes {activity = [#enzyme.activity<enzyme_active>], function_type = (f64) -> f64, ret_activity = [#enzyme.activity<enzyme_active>]}
  func.func @requests(%arg0: f64, %arg1: tensor<2xf64>, %arg2: f16, %arg3: memref<f32>, %arg4: i32, %arg5: f32, %arg6: !llvm.ptr) {
    %0:2 = enzyme.fwddiff @f(%arg0, %arg1) <activity = [#enzyme.activity<enzyme_dup>], ret_activity = [#enzyme.activity<enzyme_dup>], width = 2, strong_zero = true> {note = "enzyme.init"} : (f64, tensor<2xf64>) -> (f64, tensor<2xf64>)
    %1:5 = enzyme.autodiff @"mixed \C3\A9"(%arg2, %arg3, %arg3, %arg4, %arg0, %arg2, %arg5, %arg0) <activity = [#enzyme.activity<enzyme_active>, #enzyme.activity<enzyme_dup>, #enzyme.activity<enzyme_const>, #enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_active>, #enzyme.activity<enzyme_activenoneed>, #enzyme.activity<enzyme_const>, #enzyme.activity<enzyme_active>], atomic_add = true> : (f16, memref<f32>, memref<f32>, i32, f64, f16, f32, f64) -> (f16, i32, f64, f16, f64)
    %2 = enzyme.autodiff @native(%arg6, %arg6, %arg0, %arg0) <activity = [#enzyme.activity<enzyme_dup>, #enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_active>]> : (!llvm.ptr, !llvm.ptr, f64, f64) -> !llvm.struct<(f64, f64)>
    enzyme.fwddiff @nothing(%arg6, %arg6) <activity = [#enzyme.activity<enzyme_dupnoneed>], ret_activity = []> : (!llvm.ptr, !llvm.ptr) -> ()
    %3 = enzyme.jacobian @f(%arg0) <activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_active>]> : (f64) -> f64
    %4 = enzyme.batch @f(%arg1) <batch_shape = [2]> : (tensor<2xf64>) -> tensor<2xf64>
    %5:2 = enzyme.autodiff_split_mode.primal @f(%arg0) <activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_active>]> : (f64) -> (f64, !enzyme.Tape)
    %6 = enzyme.autodiff_split_mode.reverse @f(%arg0, %5#1) <activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_active>]> : (f64, !enzyme.Tape) -> f64
    return
  }
  func.func @bodies(%arg0: f64) {
    %0 = enzyme.autodiff_region(%arg0, %arg0) {
    ^bb0(%arg1: f64):
      %1 = enzyme.fwddiff_region(%arg1, %arg0) {
      ^bb0(%arg2: f64):
        %2 = enzyme.ignore_derivatives %arg2 : f64 -> f64
        %3 = enzyme.refuse_derivatives %2 {reason = "it is noise"} : f64 -> f64
        %4 = enzyme.with_slope(%3, %arg2, %2) : (f64, f64, f64) -> f64
        enzyme.yield %4 : f64
      } <activity = [#enzyme.activity<enzyme_dup>], ret_activity = [#enzyme.activity<enzyme_dupnoneed>]> : (f64, f64) -> f64
      enzyme.yield %1 : f64
    } <activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_activenoneed>], fn = "f"> attributes {note} : (f64, f64) -> f64
    return
  }
  func.func @storage(%arg0: f64, %arg1: index, %arg2: memref<?x4xf64>, %arg3: memref<?xf64>) {
    %0 = "enzyme.init"() : () -> !enzyme.Gradient<f64>
    "enzyme.set"(%0, %arg0) : (!enzyme.Gradient<f64>, f64) -> ()
    %1 = "enzyme.get"(%0) : (!enzyme.Gradient<f64>) -> f64
    %2 = "enzyme.init"() : () -> !enzyme.Tape
    "enzyme.push"(%2, %arg1) : (!enzyme.Tape, index) -> ()
    %3 = "enzyme.pop"(%2) : (!enzyme.Tape) -> index
    "enzyme.release"(%2) : (!enzyme.Tape) -> ()
    %4 = "enzyme.placeholder"() : () -> f64
    %5 = enzyme.load %arg2[%arg1, %3] ([%arg1, 4]) : memref<?x4xf64>
    enzyme.store %5, %arg2[%arg1, %3] ([%arg1, 4]) {note} : memref<?x4xf64>
    enzyme.fill_zero %arg2 : memref<?x4xf64>
    %6 = enzyme.atomic_rmw addf %arg0, %arg3[%arg1] monotonic fastmath<fast> <alignment = 8> : (f64, memref<?xf64>) -> f64
    %7 = enzyme.affine_atomic_rmw maximumf %arg0, %arg3, (#map) [%arg1] seq_cst : (f64, memref<?xf64>) -> f64
    %8 = enzyme.binomial_progress %arg1, %3 : index
    %9 = enzyme.dump %arg0 <label = "x // \22y\22"> : (f64) -> f64
    return
  }
  func.func @budget(%arg0: !enzyme.Tape, %arg1: index) {
    %0 = "enzyme.meter"(%arg0, %arg1) : (!enzyme.Tape, index) -> index
    return
  }
  func.func @lanes(%arg0: f64) {
    %0 = "enzyme.broadcast"(%arg0) <{shape = array<i64: 2, 3>}> : (f64) -> tensor<2x3xf64>
    %1 = enzyme.concat(%arg0, %arg0) : (f64, f64) -> tensor<2xf64>
    %2 = enzyme.extract %1[1] : (tensor<2xf64>) -> f64
    return
  }
  func.func @models(%arg0: f64, %arg1: tensor<1x1xf64>) {
    %0 = impulse.sample @f(%arg0) <logpdf = @f, symbol = <1>, name = "s"> : (f64) -> f64
    %1:3 = impulse.simulate @f(%arg0) <selection = [[#impulse.symbol<1>]]> : (f64) -> (tensor<1x1xf64>, tensor<f64>, f64)
    %2:3 = impulse.generate @f(%arg0) given %arg1 <selection = [[#impulse.symbol<1>]], constrained_addresses = []> : (f64, tensor<1x1xf64>) -> (tensor<1x1xf64>, tensor<f64>, f64)
    return
  }
  func.func @algebra(%arg0: tensor<?x?xf64>, %arg1: tensor<?xi64>, %arg2: tensor<?xcomplex<f64>>) {
    %0 = enzyme.solve(%arg0, %arg0) : (tensor<?x?xf64>, tensor<?x?xf64>) -> tensor<?x?xf64>
    %1 = enzyme.triangular_solve(%arg0, %arg0) {upper = true} : (tensor<?x?xf64>, tensor<?x?xf64>) -> tensor<?x?xf64>
    %2 = enzyme.inverse(%arg0) : (tensor<?x?xf64>) -> tensor<?x?xf64>
    %3 = enzyme.det(%arg0) : (tensor<?x?xf64>) -> f64
    %4:2 = enzyme.slogdet(%arg0) : (tensor<?x?xf64>) -> (f64, f64)
    %5:2 = enzyme.lu(%arg0) : (tensor<?x?xf64>) -> (tensor<?x?xf64>, tensor<?xi64>)
    %6 = enzyme.cholesky(%arg0) : (tensor<?x?xf64>) -> tensor<?x?xf64>
    %7:2 = enzyme.qr(%arg0) : (tensor<?x?xf64>) -> (tensor<?x?xf64>, tensor<?x?xf64>)
    %8:2 = enzyme.eigh(%arg0) : (tensor<?x?xf64>) -> (tensor<?xf64>, tensor<?x?xf64>)
    %9:3 = enzyme.svd(%arg0) : (tensor<?x?xf64>) -> (tensor<?x?xf64>, tensor<?xf64>, tensor<?x?xf64>)
    %10 = enzyme.fft(%arg2) {inverse = true} : (tensor<?xcomplex<f64>>) -> tensor<?xcomplex<f64>>
    %11 = enzyme.routine.gemm(%arg0, %arg0) {first_transposed = true} : (tensor<?x?xf64>, tensor<?x?xf64>) -> tensor<?x?xf64>
    %12 = enzyme.routine.trsm(%arg0, %arg0) {upper = true} : (tensor<?x?xf64>, tensor<?x?xf64>) -> tensor<?x?xf64>
    %13 = enzyme.routine.trmm(%arg0, %arg0) {upper = true} : (tensor<?x?xf64>, tensor<?x?xf64>) -> tensor<?x?xf64>
    %14 = enzyme.routine.laswp(%arg0, %arg1) {transposed = true} : (tensor<?x?xf64>, tensor<?xi64>) -> tensor<?x?xf64>
    %15:2 = enzyme.routine.getrf(%arg0) : (tensor<?x?xf64>) -> (tensor<?x?xf64>, tensor<?xi64>)
    %16 = enzyme.routine.getrs(%arg0, %arg0, %arg0, %arg1) {transposed = true} : (tensor<?x?xf64>, tensor<?x?xf64>, tensor<?x?xf64>, tensor<?xi64>) -> tensor<?x?xf64>
    %17 = enzyme.routine.potrf(%arg0) : (tensor<?x?xf64>) -> tensor<?x?xf64>
    %18 = enzyme.routine.potrs(%arg0, %arg0, %arg0) {transposed = true} : (tensor<?x?xf64>, tensor<?x?xf64>, tensor<?x?xf64>) -> tensor<?x?xf64>
    %19:2 = enzyme.routine.geqrf(%arg0) : (tensor<?x?xf64>) -> (tensor<?x?xf64>, tensor<?x?xf64>)
    %20:2 = enzyme.routine.syev(%arg0) {upper = true} : (tensor<?x?xf64>) -> (tensor<?xf64>, tensor<?x?xf64>)
    %21:3 = enzyme.routine.gesvd(%arg0) {iterates = true} : (tensor<?x?xf64>) -> (tensor<?x?xf64>, tensor<?xf64>, tensor<?x?xf64>)
    %22 = enzyme.routine.quotient(%arg0, %arg0) : (tensor<?x?xf64>, tensor<?x?xf64>) -> tensor<?x?xf64>
    return
  }
}
