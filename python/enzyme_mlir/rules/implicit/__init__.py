"""Implicit functions: the derivative of a solver comes from the equation that it solves.

If r(x, p) = 0 defines x, then J dx = -(∂r/∂p) dp, where J is ∂r/∂x at the solution. So the iterations are never
differentiated. Solvers and fixed-point loops are first expanded into two marked calls, among ordinary code:

    solve(x, p)          solve(x, p)                {enzyme.solver}     runs as it is, and carries no derivative
                         flat = the cells of x
                         residual(flat, r, p)       {enzyme.root}       gives `flat` the derivative of the root
                         the cells of x = flat

The linear system in a derivative is written as the same two calls. That is all that higher derivatives need.

    settings       the options that a user may give
    unknowns       numbers, tensors, buffers and C arrays as parts of one flat vector
    solvers        expands a solver that has a residual
    fixed_points   expands a loop that is marked as a fixed-point iteration
    steps          one trip of such a loop, whatever its exits say
    handlers       the models of the two calls
    playback       keeps what the residual reads, if that changes before the reverse sweep
    systems        the functions that multiply by J or its transpose, and solve with it
    roots          that solver's tests: x is a root, and the equations determine it
    refinement     chooses a method, and runs it until the system is solved
    krylov         the methods that only multiply
    band           the direct method
    sparse_lu      the sparse method
    numbers        the arithmetic in which those are written
"""
