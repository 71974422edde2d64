#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map1 = affine_map<(d0, d1) -> (d0, d1)>
#map2 = affine_map<(d0, d1) -> (d1)>
#map3 = affine_map<(d0, d1) -> (d0, 0)>
#map4 = affine_map<(d0, d1) -> (d0)>
#map5 = affine_map<(d0) -> (d0)>
#map6 = affine_map<(d0) -> ()>
#map7 = affine_map<() -> ()>
module {
  func.func @loss(%arg0: tensor<4x1x3x3xf32>, %arg1: tensor<4xf32>, %arg2: tensor<16x36xf32>, %arg3: tensor<16xf32>, %arg4: tensor<16xf32>, %arg5: tensor<16xf32>, %arg6: tensor<3x16xf32>, %arg7: tensor<3xf32>, %arg8: tensor<5x1x8x8xf32>, %arg9: tensor<5x3xf32>) -> tensor<f32> {
    %c0_i64 = arith.constant 0 : i64
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 0xFF800000 : f32
    %cst_1 = arith.constant 1.000000e+00 : f32
    %cst_2 = arith.constant 5.000000e-01 : f32
    %cst_3 = arith.constant 0.000000e+00 : f64
    %cst_4 = arith.constant 1.000000e-05 : f64
    %cst_5 = arith.constant 1.41421354 : f32
    %cst_6 = arith.constant 1.600000e+01 : f64
    %cst_7 = arith.constant 1.600000e+01 : f32
    %cst_8 = arith.constant 5.000000e+00 : f32
    %0 = tensor.empty() : tensor<5x4x6x6xf32>
    %broadcasted = linalg.broadcast ins(%arg1 : tensor<4xf32>) outs(%0 : tensor<5x4x6x6xf32>) dimensions = [0, 2, 3] 
    %1 = linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>} ins(%arg8, %arg0 : tensor<5x1x8x8xf32>, tensor<4x1x3x3xf32>) outs(%broadcasted : tensor<5x4x6x6xf32>) -> tensor<5x4x6x6xf32>
    %2 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%1 : tensor<5x4x6x6xf32>) outs(%0 : tensor<5x4x6x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      %58 = arith.cmpf ugt, %in, %cst : f32
      %59 = arith.select %58, %in, %cst : f32
      linalg.yield %59 : f32
    } -> tensor<5x4x6x6xf32>
    %3 = tensor.empty() : tensor<5x4x3x3xf32>
    %4 = linalg.fill ins(%cst_0 : f32) outs(%3 : tensor<5x4x3x3xf32>) -> tensor<5x4x3x3xf32>
    %5 = tensor.empty() : tensor<2x2xf32>
    %6 = linalg.pooling_nchw_max {dilations = dense<1> : vector<2xi64>, strides = dense<2> : vector<2xi64>} ins(%2, %5 : tensor<5x4x6x6xf32>, tensor<2x2xf32>) outs(%4 : tensor<5x4x3x3xf32>) -> tensor<5x4x3x3xf32>
    %collapsed = tensor.collapse_shape %6 [[0], [1, 2, 3]] : tensor<5x4x3x3xf32> into tensor<5x36xf32>
    %7 = tensor.empty() : tensor<36x16xf32>
    %transposed = linalg.transpose ins(%arg2 : tensor<16x36xf32>) outs(%7 : tensor<36x16xf32>) permutation = [1, 0] 
    %8 = tensor.empty() : tensor<5x16xf32>
    %9 = linalg.fill ins(%cst : f32) outs(%8 : tensor<5x16xf32>) -> tensor<5x16xf32>
    %10 = linalg.matmul ins(%collapsed, %transposed : tensor<5x36xf32>, tensor<36x16xf32>) outs(%9 : tensor<5x16xf32>) -> tensor<5x16xf32>
    %11 = linalg.generic {indexing_maps = [#map1, #map2, #map1], iterator_types = ["parallel", "parallel"]} ins(%10, %arg3 : tensor<5x16xf32>, tensor<16xf32>) outs(%8 : tensor<5x16xf32>) {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %58 = arith.addf %in, %in_10 : f32
      linalg.yield %58 : f32
    } -> tensor<5x16xf32>
    %12 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%11 : tensor<5x16xf32>) outs(%8 : tensor<5x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %58 = arith.divf %in, %cst_5 : f32
      %59 = math.erf %58 : f32
      %60 = arith.addf %59, %cst_1 : f32
      %61 = arith.mulf %60, %cst_2 : f32
      %62 = arith.mulf %in, %61 : f32
      linalg.yield %62 : f32
    } -> tensor<5x16xf32>
    %13 = tensor.empty() : tensor<5x16xf64>
    %14 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%12 : tensor<5x16xf32>) outs(%13 : tensor<5x16xf64>) {
    ^bb0(%in: f32, %out: f64):
      %58 = arith.extf %in : f32 to f64
      linalg.yield %58 : f64
    } -> tensor<5x16xf64>
    %15 = tensor.empty() : tensor<5x1xf64>
    %16 = linalg.fill ins(%cst_3 : f64) outs(%15 : tensor<5x1xf64>) -> tensor<5x1xf64>
    %17 = linalg.generic {indexing_maps = [#map1, #map3], iterator_types = ["parallel", "reduction"]} ins(%14 : tensor<5x16xf64>) outs(%16 : tensor<5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %58 = arith.addf %in, %out : f64
      linalg.yield %58 : f64
    } -> tensor<5x1xf64>
    %18 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%17 : tensor<5x1xf64>) outs(%15 : tensor<5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %58 = arith.divf %in, %cst_6 : f64
      linalg.yield %58 : f64
    } -> tensor<5x1xf64>
    %19 = linalg.generic {indexing_maps = [#map1, #map3, #map1], iterator_types = ["parallel", "parallel"]} ins(%14, %18 : tensor<5x16xf64>, tensor<5x1xf64>) outs(%13 : tensor<5x16xf64>) {
    ^bb0(%in: f64, %in_10: f64, %out: f64):
      %58 = arith.subf %in, %in_10 : f64
      linalg.yield %58 : f64
    } -> tensor<5x16xf64>
    %20 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%19, %19 : tensor<5x16xf64>, tensor<5x16xf64>) outs(%13 : tensor<5x16xf64>) {
    ^bb0(%in: f64, %in_10: f64, %out: f64):
      %58 = arith.mulf %in, %in_10 : f64
      linalg.yield %58 : f64
    } -> tensor<5x16xf64>
    %21 = linalg.generic {indexing_maps = [#map1, #map3], iterator_types = ["parallel", "reduction"]} ins(%20 : tensor<5x16xf64>) outs(%16 : tensor<5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %58 = arith.addf %in, %out : f64
      linalg.yield %58 : f64
    } -> tensor<5x1xf64>
    %22 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%21 : tensor<5x1xf64>) outs(%15 : tensor<5x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %58 = arith.divf %in, %cst_6 : f64
      linalg.yield %58 : f64
    } -> tensor<5x1xf64>
    %23 = tensor.empty() : tensor<5x1xf32>
    %24 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%22 : tensor<5x1xf64>) outs(%23 : tensor<5x1xf32>) {
    ^bb0(%in: f64, %out: f32):
      %58 = arith.truncf %in : f64 to f32
      linalg.yield %58 : f32
    } -> tensor<5x1xf32>
    %25 = linalg.fill ins(%cst : f32) outs(%23 : tensor<5x1xf32>) -> tensor<5x1xf32>
    %26 = linalg.generic {indexing_maps = [#map1, #map3], iterator_types = ["parallel", "reduction"]} ins(%12 : tensor<5x16xf32>) outs(%25 : tensor<5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %58 = arith.addf %in, %out : f32
      linalg.yield %58 : f32
    } -> tensor<5x1xf32>
    %27 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%26 : tensor<5x1xf32>) outs(%23 : tensor<5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %58 = arith.divf %in, %cst_7 : f32
      linalg.yield %58 : f32
    } -> tensor<5x1xf32>
    %28 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%24 : tensor<5x1xf32>) outs(%23 : tensor<5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %58 = arith.truncf %cst_4 : f64 to f32
      %59 = arith.addf %in, %58 : f32
      linalg.yield %59 : f32
    } -> tensor<5x1xf32>
    %29 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%28 : tensor<5x1xf32>) outs(%23 : tensor<5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %58 = math.rsqrt %in : f32
      linalg.yield %58 : f32
    } -> tensor<5x1xf32>
    %30 = linalg.generic {indexing_maps = [#map1, #map3, #map1], iterator_types = ["parallel", "parallel"]} ins(%12, %27 : tensor<5x16xf32>, tensor<5x1xf32>) outs(%8 : tensor<5x16xf32>) {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %58 = arith.subf %in, %in_10 : f32
      linalg.yield %58 : f32
    } -> tensor<5x16xf32>
    %31 = linalg.generic {indexing_maps = [#map1, #map3, #map1], iterator_types = ["parallel", "parallel"]} ins(%30, %29 : tensor<5x16xf32>, tensor<5x1xf32>) outs(%8 : tensor<5x16xf32>) {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %58 = arith.mulf %in, %in_10 : f32
      linalg.yield %58 : f32
    } -> tensor<5x16xf32>
    %32 = linalg.generic {indexing_maps = [#map1, #map2, #map1], iterator_types = ["parallel", "parallel"]} ins(%31, %arg4 : tensor<5x16xf32>, tensor<16xf32>) outs(%8 : tensor<5x16xf32>) {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %58 = arith.mulf %in, %in_10 : f32
      linalg.yield %58 : f32
    } -> tensor<5x16xf32>
    %33 = linalg.generic {indexing_maps = [#map1, #map2, #map1], iterator_types = ["parallel", "parallel"]} ins(%32, %arg5 : tensor<5x16xf32>, tensor<16xf32>) outs(%8 : tensor<5x16xf32>) {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %58 = arith.addf %in, %in_10 : f32
      linalg.yield %58 : f32
    } -> tensor<5x16xf32>
    %34 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%33 : tensor<5x16xf32>) outs(%8 : tensor<5x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %58 = math.tanh %in : f32
      linalg.yield %58 : f32
    } -> tensor<5x16xf32>
    %35 = tensor.empty() : tensor<16x3xf32>
    %transposed_9 = linalg.transpose ins(%arg6 : tensor<3x16xf32>) outs(%35 : tensor<16x3xf32>) permutation = [1, 0] 
    %36 = tensor.empty() : tensor<5x3xf32>
    %37 = linalg.fill ins(%cst : f32) outs(%36 : tensor<5x3xf32>) -> tensor<5x3xf32>
    %38 = linalg.matmul ins(%34, %transposed_9 : tensor<5x16xf32>, tensor<16x3xf32>) outs(%37 : tensor<5x3xf32>) -> tensor<5x3xf32>
    %39 = linalg.generic {indexing_maps = [#map1, #map2, #map1], iterator_types = ["parallel", "parallel"]} ins(%38, %arg7 : tensor<5x3xf32>, tensor<3xf32>) outs(%36 : tensor<5x3xf32>) {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %58 = arith.addf %in, %in_10 : f32
      linalg.yield %58 : f32
    } -> tensor<5x3xf32>
    %40 = tensor.empty() : tensor<5xi64>
    %41 = linalg.fill ins(%c0_i64 : i64) outs(%40 : tensor<5xi64>) -> tensor<5xi64>
    %42 = tensor.empty() : tensor<5xf32>
    %43 = linalg.fill ins(%cst_0 : f32) outs(%42 : tensor<5xf32>) -> tensor<5xf32>
    %44:2 = linalg.generic {indexing_maps = [#map1, #map4, #map4], iterator_types = ["parallel", "reduction"]} ins(%39 : tensor<5x3xf32>) outs(%43, %41 : tensor<5xf32>, tensor<5xi64>) {
    ^bb0(%in: f32, %out: f32, %out_10: i64):
      %58 = linalg.index 1 : index
      %59 = arith.index_cast %58 : index to i64
      %60 = arith.maximumf %in, %out : f32
      %61 = arith.cmpf ogt, %in, %out : f32
      %62 = arith.select %61, %59, %out_10 : i64
      linalg.yield %60, %62 : f32, i64
    } -> (tensor<5xf32>, tensor<5xi64>)
    %expanded = tensor.expand_shape %44#0 [[0, 1]] output_shape [5, 1] : tensor<5xf32> into tensor<5x1xf32>
    %45 = linalg.generic {indexing_maps = [#map1, #map3, #map1], iterator_types = ["parallel", "parallel"]} ins(%39, %expanded : tensor<5x3xf32>, tensor<5x1xf32>) outs(%36 : tensor<5x3xf32>) {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %58 = arith.subf %in, %in_10 : f32
      linalg.yield %58 : f32
    } -> tensor<5x3xf32>
    %46 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%45 : tensor<5x3xf32>) outs(%36 : tensor<5x3xf32>) {
    ^bb0(%in: f32, %out: f32):
      %58 = math.exp %in : f32
      linalg.yield %58 : f32
    } -> tensor<5x3xf32>
    %47 = linalg.generic {indexing_maps = [#map1, #map3], iterator_types = ["parallel", "reduction"]} ins(%46 : tensor<5x3xf32>) outs(%25 : tensor<5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %58 = arith.addf %in, %out : f32
      linalg.yield %58 : f32
    } -> tensor<5x1xf32>
    %48 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%47 : tensor<5x1xf32>) outs(%23 : tensor<5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %58 = math.log %in : f32
      linalg.yield %58 : f32
    } -> tensor<5x1xf32>
    %49 = linalg.generic {indexing_maps = [#map1, #map3, #map1], iterator_types = ["parallel", "parallel"]} ins(%45, %48 : tensor<5x3xf32>, tensor<5x1xf32>) outs(%36 : tensor<5x3xf32>) {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %58 = arith.subf %in, %in_10 : f32
      linalg.yield %58 : f32
    } -> tensor<5x3xf32>
    %50 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%arg9, %49 : tensor<5x3xf32>, tensor<5x3xf32>) outs(%36 : tensor<5x3xf32>) {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %58 = arith.mulf %in, %in_10 : f32
      linalg.yield %58 : f32
    } -> tensor<5x3xf32>
    %51 = linalg.fill ins(%cst : f32) outs(%42 : tensor<5xf32>) -> tensor<5xf32>
    %52 = linalg.generic {indexing_maps = [#map1, #map4], iterator_types = ["parallel", "reduction"]} ins(%50 : tensor<5x3xf32>) outs(%51 : tensor<5xf32>) {
    ^bb0(%in: f32, %out: f32):
      %58 = arith.addf %in, %out : f32
      linalg.yield %58 : f32
    } -> tensor<5xf32>
    %53 = tensor.empty() : tensor<f32>
    %54 = linalg.fill ins(%cst : f32) outs(%53 : tensor<f32>) -> tensor<f32>
    %55 = linalg.generic {indexing_maps = [#map5, #map6], iterator_types = ["reduction"]} ins(%52 : tensor<5xf32>) outs(%54 : tensor<f32>) {
    ^bb0(%in: f32, %out: f32):
      %58 = arith.addf %in, %out : f32
      linalg.yield %58 : f32
    } -> tensor<f32>
    %56 = linalg.generic {indexing_maps = [#map7, #map7], iterator_types = []} ins(%55 : tensor<f32>) outs(%53 : tensor<f32>) {
    ^bb0(%in: f32, %out: f32):
      %58 = arith.divf %in, %cst_8 : f32
      linalg.yield %58 : f32
    } -> tensor<f32>
    %57 = linalg.generic {indexing_maps = [#map7, #map7], iterator_types = []} ins(%56 : tensor<f32>) outs(%53 : tensor<f32>) {
    ^bb0(%in: f32, %out: f32):
      %58 = arith.negf %in : f32
      linalg.yield %58 : f32
    } -> tensor<f32>
    return %57 : tensor<f32>
  }
}
