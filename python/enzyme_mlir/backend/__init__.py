"""From stock MLIR to machine code. `lowering/pipeline.py` has the order of the steps.

    lowering/       tensors to buffers, `linalg` to loops or BLAS, and everything down to LLVM IR
    fusion/         fewer passes over memory for `linalg` ops on tensors
    loops/          the loop optimiser, with vectorise/, threads/ and assertions/
    vecmath/        `exp`, `log`, `sin` and the like, in a form that vectorises
    kernels/        kernels of the `gpu` dialect as loops, for the host
    device/         loops as kernels of an NVIDIA GPU, and the host code that launches them
    calling/        how compiled code is entered and left, from Python and from C
    runtime/        the C functions that compiled code calls

The modules beside them are shared: `abi`, `settings`, `failures`, `cache`, `numpy_symbols` and `writer`.
"""
