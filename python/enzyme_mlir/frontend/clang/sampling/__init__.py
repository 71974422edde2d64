"""Probabilistic programs in C, as `impulse` ops."""
