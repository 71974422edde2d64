"""The `vector` dialect. Arithmetic on vectors is that of `arith` and `math`.

lanes         ops that move lanes about, and so are linear
reductions    reductions, scans, contractions and outer products
memory        loads, stores and transfers, masked or gathered
masks         `vector.mask`, which is folded into the op that it holds

`accesses` takes a load or a store apart, and `builders` makes ops.
"""

from enzyme_mlir.interfaces.registry import inactive, register, unsupported
from enzyme_mlir.rules.families import elementwise
from enzyme_mlir.rules.vector import lanes, masks, memory, reductions

__all__ = ["lanes", "masks", "memory", "reductions"]

elementwise("vector.fma", lambda d, x, y, z, out: (d * y, d * x, d))
inactive("vector.constant_mask", "vector.create_mask", "vector.step", "vector.vscale")
register("vector.print", describe=lambda op, facts: facts.is_unrepeatable(), inactive=True)
unsupported("a derivative cannot follow the bits of a float through an integer", "vector.bitcast")
