"""Probabilistic programs: functions that make random choices with `impulse.sample`.

models      which functions make choices, and at which addresses
tracing     the transformation: a copy of a model that sums its scores, and shows each choice to a recorder
impulse     the recorder of `impulse.simulate` and `impulse.generate`, whose traces are tensors
densities   the recorder that takes every choice from an argument, which makes a log density
runs        the recorder of C programs, whose traces belong to a runtime
"""
