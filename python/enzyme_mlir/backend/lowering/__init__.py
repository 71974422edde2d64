"""From any stock MLIR to LLVM IR. `pipeline` has the order of the steps.

target                              the steps that depend on where the code will run
inlining, tensors, structured       inline, bufferize, and check the shapes of `linalg` ops
sharing                             one copy of each kernel that a long program repeats
contractions                        convolutions and matrix products as calls of the run-time system
blas, cblas                         matrix products as calls of a BLAS
lapack                              the names of LAPACK's routines, and calls of an FFT library
expansions, arithmetic, whole_cells rewrite the ops that MLIR or LLVM cannot lower correctly
memory, traps                       keep allocations, divisions and recursion from killing the process
promotion                           put small blocks on the machine stack
pitfalls, printing                  avoid known faults of LLVM, and supply what `vector.print` calls
stand_ins                           ask the run-time system for the shadows of constant memory
"""
