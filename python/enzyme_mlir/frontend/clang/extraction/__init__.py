"""Work on LLVM IR: finding what a derivative reaches, and copying it out for MLIR."""
