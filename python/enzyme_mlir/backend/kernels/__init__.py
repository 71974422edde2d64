"""Kernels of the `gpu` dialect, run on the host as loops.

host          the pass; start here
collectives   shuffles and reductions, in terms of memory and barriers
memory        allocations, copies and memory spaces; a GPU's back end uses it too
orders        running the threads in orders that show a race
"""
