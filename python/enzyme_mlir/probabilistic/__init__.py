"""Probabilistic models: generative functions, which make random choices with `impulse.sample`.

    generative   which functions make choices, and at which addresses
    tracing      the transformation: a copy of such a function that sums its scores, and shows each choice to a recorder
    impulse      the recorder of `impulse.simulate` and `impulse.generate`, whose traces are tensors
    densities    the recorder that takes every choice from an argument, which makes a log density
    runs         the recorder of C programs, whose traces belong to a runtime

This package has no use for the registry's models, so in its code `model` is always the name of a generative function.
"""
