"""Constructs that MLIR cannot differentiate, or only slowly, turned into plain calls and branches while still LLVM IR.

variadics    gives each call with `...` a callee with fixed parameters
catching     turns `try` and `catch` into branches
borrowers    inlines the larger callees that are handed a local array
inlining     how these copy a function's body
"""
