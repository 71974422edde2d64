"""How primal values reach the reverse sweep: planning, checkpoints, slots and stacks."""
