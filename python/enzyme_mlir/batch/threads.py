"""The loops whose bounds are operands."""

LOOPS = ("scf.for", "affine.for")
