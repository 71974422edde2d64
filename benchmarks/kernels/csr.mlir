// Logistic loss of weights w on a sparse matrix in compressed rows.
func.func @csr(%w: memref<?xf64>, %values: memref<?xf64>, %columns: memref<?xi64>, %starts: memref<?xi64>, %labels: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %rows = memref.dim %labels, %c0 : memref<?xf64>
  %loss = scf.for %i = %c0 to %rows step %c1 iter_args(%l = %zero) -> f64 {
    %below = arith.addi %i, %c1 : index
    %first_int = memref.load %starts[%i] : memref<?xi64>
    %end_int = memref.load %starts[%below] : memref<?xi64>
    %first = arith.index_cast %first_int : i64 to index
    %end = arith.index_cast %end_int : i64 to index
    %score = scf.for %k = %first to %end step %c1 iter_args(%s = %zero) -> f64 {
      %column_int = memref.load %columns[%k] : memref<?xi64>
      %column = arith.index_cast %column_int : i64 to index
      %value = memref.load %values[%k] : memref<?xf64>
      %weight = memref.load %w[%column] : memref<?xf64>
      %term = arith.mulf %value, %weight : f64
      %next = arith.addf %s, %term : f64
      scf.yield %next : f64
    }
    %label = memref.load %labels[%i] : memref<?xf64>
    %margin = arith.mulf %label, %score : f64
    %minus = arith.negf %margin : f64
    %e = math.exp %minus : f64
    %penalty = math.log1p %e : f64
    %next = arith.addf %l, %penalty : f64
    scf.yield %next : f64
  }
  return %loss : f64
}
