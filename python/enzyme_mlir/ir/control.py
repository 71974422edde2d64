"""How control and values flow through the regions of `scf` and `affine`."""

SEQUENTIAL_LOOPS = ("scf.for", "affine.for", "scf.while")
LOOPS = (*SEQUENTIAL_LOOPS, "scf.parallel", "scf.forall", "affine.parallel")
