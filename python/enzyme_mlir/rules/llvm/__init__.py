"""What raising leaves of the `llvm` dialect: pointers, allocations and calls of functions that have no body."""
