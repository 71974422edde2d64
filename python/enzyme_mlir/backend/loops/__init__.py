"""Loop optimisation on bufferized, inlined stock MLIR. `pipeline` has the order of the steps."""
