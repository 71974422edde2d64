"""Sparse Jacobians and Hessians. All of it runs in compiled code, with `backend/runtime/sparse/`.

1. **Trace.** Forward mode runs once with a *tag* for each tangent: a NaN whose payload names a set of columns. Loads,
   stores and copies move a tag as they move any float, and arithmetic joins the sets. The outputs' tags are the rows of
   the pattern. A zero factor does not remove an entry, and a `select` keeps those of both its sides.
2. **Colour.** Columns that share no row get one colour. The pattern and the colours make a *plan*.
3. **Evaluate.** A wide derivative is seeded with one colour in each lane, and each entry is read from its place there.

       y0 = x0 * x1      {0, 1}       colours 0 1 0       lane 0: dx = (1, 0, 1) gives J00 and J12
       y1 = x1 + x2      {1, 2}                           lane 1: dx = (0, 1, 0) gives J01 and J11

A plan serves later calls whose *key* is the same: the shapes of all arguments and the values of the integers. If the
trace met a branch or an index that depends on anything else, every call traces again.

    matrices     `Matrix`, which builds the three steps for one function
    plans        the layout of a plan
    keys         what a plan is valid for
    products     seeds and wide derivatives
    tagging      makes the traced function join tags. The back end runs this
    steering     finds where that function chooses its way by floats or by memory outside the key
    runtime      the calls of the run-time system
"""
