"""Fewer passes over memory, for `linalg` ops on tensors. `steps.py` has the order.

nests           which ops these steps may touch, and how one is rebuilt
copies          results that only repeat an input, and transposes, broadcasts and sums around matrix products
recomputing     cheap elementwise results are computed again by each reader, and never stored
joining         ops that run over the same array share their loops
"""
