"""What the MLIR bindings lack or get wrong, handled once."""
