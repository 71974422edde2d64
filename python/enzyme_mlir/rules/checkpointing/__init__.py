"""Reversing a loop from checkpoints. Start at `reversal`."""
