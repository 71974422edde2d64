"""The loop optimiser, which works on stock MLIR after inlining and bufferization.

`passes` names the steps and gives their order, and `pipeline` runs them. `costs`, `outlining`, `sizes` and `tiles` are
helpers. Every other module holds a step, or a few that belong together. Three larger steps have packages beside
this one: `assertions`, `threads` and `vectorise`.
"""
