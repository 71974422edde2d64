"""The named passes, and pipelines that mix them with MLIR's."""
