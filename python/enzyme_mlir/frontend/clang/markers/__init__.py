"""The steps on MLIR: from an `__enzyme_*` call and its markers to `enzyme` ops.

An *entry point* is a function such as `__enzyme_autodiff`, and a *marker* is an argument such as `enzyme_dup`.
`extraction/` has replaced each call with one of an undefined thunk. Here the entry point's handler reads the markers,
and builds the body of the thunk:

    __enzyme_autodiff(f, enzyme_dup, x, dx, y)

    func.func @enzyme.autodiff(%f, %x, %dx, %y) -> f64
      %dy = enzyme.autodiff @f.raised(%x, %dx, %y, 1.0) {activity = [dup, active], ...}
      return %dy

From there on, the derivative is made as it is for any MLIR program.

    expansion        the table of entry points, and the `Raiser` that expands their calls
    calls            reads the arguments of one call, and converts its result
    passing          converts a struct between the forms in which x86-64 passes it
    requests         `__enzyme_autodiff` and `__enzyme_fwddiff`
    split_requests   the entry points of split mode
    entry_points     the others: hints, batches and inactive calls
    unneeded         memory for an `enzyme_dupnoneed` pointer that has none
    pairing          makes the shadow of a container fit its primal, or stops the program
    logs             a tape for split mode that can be used more than once
    custom_rules     calls of the functions that the program has registered a rule for
    checkpoints      reads `enzyme_max_tape`, and moves the mark of `__enzyme_set_checkpointing` to its loop
    implicit         `__enzyme_implicit` and `__enzyme_fixed_point`
    fixed_points     finds the loop of the latter, and its arrays
    products         the products in our definitions of the BLAS that C cannot express
    routines         the solves and factorisations in those of the BLAS and LAPACK
"""
