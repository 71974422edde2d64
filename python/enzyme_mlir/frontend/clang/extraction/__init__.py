"""The steps on LLVM IR: finding what derivatives reach, and copying it out for MLIR.

For `double g = __enzyme_autodiff(f, x)`, `program.py` runs them in this order:

1. `sites` simplifies the caller until `f` and the markers are constants. It replaces the call with one of an undefined
   thunk, `enzyme.autodiff(null, x)`, and keeps what it has learnt in a `Site`.
2. `registrations` reads the custom rules and inactive functions that the program declares.
3. `extract` copies `f` and all that it reaches into a module of their own, simplifies it, and imports it into MLIR.
   `definitions` and `blas` add our bodies of library functions. `lowering/` rids the copy of `catch` and `va_arg`.
4. `markers/` defines the thunk there. The module is then differentiated, lowered and linked into the program.

Simplification loses much of what C says. These modules record it first:

    notes            the signs and pointee types of a site's arguments
    types/           the types that C declares
    vtables          which functions a virtual call may go to
    containers       where a function is given a container, and where it uses one
    visibility       which globals no other code can reach

These keep a derivative true to C's semantics:

    hardening    takes out what `_FORTIFY_SOURCE`, strict floating point and `-fsanitize=undefined` add
    vectors/     turns masks, x86 intrinsics and simple assembly into arithmetic
    unpacking    frees the floats that the calling convention packs into integers
    math_state   keeps the effects of math functions on `errno` and `signgam`
    unwinding    frees memory and runs destructors when an exception leaves a derivative
    escapes      tells `unwinding` which blocks it must not free
    overruns     refuses a float variable that is read as a wider integer
    dense        resolves `__enzyme_todense`, after differentiation

`adapters` binds the adapters of `<enzyme/enzyme>` to their functions, as part of step 1.

The driver imports `notes` for every source, so that module, and this one, must not import MLIR.
"""
