"""The passes that follow differentiation, and turn what is left of the `enzyme` dialect into stock MLIR."""
