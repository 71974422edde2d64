"""Fortran: flang's stages, with small edits between them, in front of the route of C in `frontend/clang/`.

    f.f90 ─ flang ─ HLFIR ─ translate requests ─ flang ─ FIR ─ note types ─ flang ─ LLVM IR ─ as for C ─ f.o
                                                                                       └─ copy ─ lower ─ differentiate

    front_end       takes one source along the upper path; start reading here
    toolchain       finds flang, and runs its stages
    options         which options are for flang, and which for clang
    fir             reads and edits the text of HLFIR and FIR
    requests        turns `call enzyme_autodiff` into the call that C would make
    implicit        the same for `enzyme_implicit` and `enzyme_fixed_point`
    actuals         reads its arguments as they are written, and mends how flang copies them
    flat            gives a procedure the form that is differentiated, without descriptors
    notes           carries the types of descriptors from FIR to LLVM IR
    lowering/       the steps on the copy that is differentiated
    names           turns symbols into the names that the source has
    wording         restates messages in the words of Fortran
    python_module   the shorter route for the Python API, which stops at MLIR
    library         loads flang's run-time library for that
    include/        the module `enzyme`
    runtime/        models of the run-time library's functions on arrays; `libc/fortran.py` describes the rest

The driver imports `front_end` for every source, so that module must not import MLIR.
"""
