"""StableHLO and CHLO, lowered to `scf`, `tensor` and `linalg`. Start at `reading`.

jaxlib parses and verifies. The lowering is ours, because it is shaped for derivatives: a small array is a few scalars,
a chain of elementwise ops is one `linalg.generic`, and each kink has the slope that JAX gives it.

reading       which inputs are StableHLO
jaxlib        its parser and passes
graph         jaxlib's module as plain Python, with calls inlined and dead ops dropped
functions     a module of ours, from the functions of that graph
lowering      the table of ops, and the walk over a block
arrays        the three forms of an array, and the loop nests that read them
layout        slices, updates and reshapes of those
rolls         the periodic shifts of an array, as slices of one copy
indices       sizes and positions that may be known only at run time
scalars       the elementwise ops, on one cell
buffers       loops over whole arrays, moved from tensors to buffers
ops/          the entries of the table
"""
