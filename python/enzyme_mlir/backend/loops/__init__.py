"""The loop optimiser, which works on stock MLIR after inlining and bufferization.

`passes` names the steps and gives their order, and `pipeline` runs them. `costs`, `outlining` and `tiles` are helpers.
Every other module is a step. Three larger steps have packages of their own: `assertions`, `threads` and `vectorise`.
"""
