"""Every call of native code that the bindings do not offer: MLIR's and LLVM's libraries, and the dynamic linker."""
