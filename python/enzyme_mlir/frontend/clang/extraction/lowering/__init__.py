"""Constructs that MLIR cannot differentiate, turned into plain calls and branches while they are still LLVM IR.

variadics    gives each call with `...` a callee with fixed parameters
catching     turns `try` and `catch` into branches
inlining     how both copy a function's body
"""
