"""C and C++: from `__enzyme_*` calls to derivatives.

    f.c ─ clang ─ LLVM IR ─ cut out the calls ───────────────────────────────────── link ─ clang ─ f.o
                                  └─ extract ─ MLIR ─ raise ─ differentiate ─ lower ─┘

Each `__enzyme_*` call is a *site*. It becomes a call of a new function, its *thunk*, which the lower path defines. The
program itself never leaves LLVM, so whatever is not differentiated is compiled as clang would compile it.

    driver/         the command line of a C compiler, its object files and the link
    program         takes one LLVM module along the route above; start reading here
    extraction/     the steps on LLVM IR: finding the sites, and copying out what they reach
    openmp/         the steps of extraction that turn OpenMP's parallel regions into plain functions
    cuda/           the same route for the device code of a CUDA source
    markers/        the steps on MLIR: giving each thunk a body of `enzyme` ops
    sampling/       the same for the calls of probabilistic programs
    joining         makes one call of several that differ only in their seeds
    truncation      copies functions to run in reduced precision
    debug_info      gives derivatives line tables, under `-g`
    lasting         keeps the shadows of blocks that outlive a call in reverse mode
    growth          lets the allocator grow the stack of a tape
    recording/      the slow and general way, for derivatives that cannot be compiled
    wording/        restates messages in the words of C and C++
    grafting        links the derivatives into the program
    guards          links the C behind the tests that a derivative makes as it runs
    mpi             chooses the C for MPICH or for Open MPI
    python_module   the shorter route for the Python API, which stops at MLIR
    include/        the headers that users include
    runtime/        the C that derivatives are linked with; its `library/` has the bodies of library functions
"""
