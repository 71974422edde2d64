"""Taking assertions out of loops. Start at `hoisting`."""
