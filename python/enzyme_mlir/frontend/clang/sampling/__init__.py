"""Probabilistic programs in C, as `impulse` ops.

A *generative function* is one that makes random choices, or calls one that does.

    choices         `__enzyme_sample` and `__enzyme_observe`, which make a choice
    runs            `__enzyme_trace` and the other entry points that run a generative function
    samples         builds the `impulse.sample` ops for both
    generative      finds the generative functions, and the names of their values, in LLVM IR
    trace_runtime   links the C that holds traces
"""
