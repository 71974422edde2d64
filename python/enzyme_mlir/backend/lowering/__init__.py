"""From any stock MLIR to LLVM IR. `pipeline` has the order of the steps."""
