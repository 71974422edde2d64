"""Running MLIR's passes safely.

pipelines         the entry point
canonicalizer     running `canonicalize` so that it ends
hidden_operands   keeping a pass from folding an operand
seldom_run        keeping every pass from the functions that are there just in case
invariants        our own loop-invariant code motion
"""
