"""Taking assertions out of loops. `hoisting` versions a loop, `proofs` builds the test, and `scans` bounds an array."""
