"""Running many iterations of a loop side by side. `planning` chooses the loops, and `rewrite` replaces them."""
