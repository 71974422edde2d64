"""Serving a function on trees by a flat function of MLIR. Start at `layout`.

layout          what a front end says: the structure of each argument and of the result, and the leaves that are bound
conventions     from that, the trees that each transformation takes and gives; also for `has_aux`
calls           what the methods of `Program` then return
pytrees         the containers that are registered with JAX
"""
