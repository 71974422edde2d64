"""A parallel loop whose iterations wait for each other at barriers becomes several loops that need none.

split       the transformation; start here
phases      the loops that it builds, and how a value gets from one to the next
private     memory that a thread allocates before a barrier and uses after it
"""

from enzyme_mlir.prepare.barriers.split import split_at_barriers

__all__ = ["split_at_barriers"]
