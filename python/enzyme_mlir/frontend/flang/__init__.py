"""Fortran: flang's stages, with small edits between them, in front of the route of C in `frontend/clang/`.

    f.f90 ─ flang ─ HLFIR ─ translate requests ─ flang ─ FIR ─ note types ─ flang ─ LLVM IR ─ as for C ─ f.o
                                                                                       └─ the copy that is
                                                                                       differentiated
                                                                                          gets models

    front_end       takes one source along the upper path; start reading here
    toolchain       finds flang, and runs its stages
    options         which options are for flang, and which for clang
    fir             reads and edits the text of HLFIR and FIR
    requests        turns `call enzyme_autodiff` into the call that C would make
    flat            gives a procedure the form that is differentiated, without descriptors
    notes           carries the types of descriptors from FIR to LLVM IR
    lowering        the steps on the copy, which are the next eight
    models          instantiates the templates in `runtime/` for the calls of flang's run-time library
    tables          writes derived types as C++ structs for those
    dispatch        finds the procedures that a type-bound call may go to
    closures        replaces the trampolines of internal procedures
    descriptors     takes descriptors apart into scalars
    inlining        chooses the procedures that are always inlined
    strides         turns strides in bytes into strides in elements
    loops           gives loops the forms that they have in C
    names           turns symbols into the names that the source has
    variables       finds the allocatable arrays in module variables
    wording         restates messages in the words of Fortran
    python_module   the shorter route for the Python API, which stops at MLIR
    library         loads the run-time library for that
    include/        the module `enzyme`

`libc/fortran.py` describes the rest of the run-time library. The driver imports this package for every source, so
`front_end` must not import MLIR.
"""
