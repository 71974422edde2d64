"""From stock MLIR to machine code for this host."""
