"""C and C++: from `__enzyme_*` calls to derivatives.

    driver       the command line of a C compiler, object files, the link
    sites        each `__enzyme_*` call becomes the call of a new, undefined function: its thunk
    passing      its structs go from the form that the call has to that of the function
    excerpt      the functions that thunks name are copied out, simplified and imported into MLIR
    expansion    they are raised, and calls of thunks in them are expanded
    entry_points each thunk gets a body, in terms of `enzyme` ops
    choices      in a probabilistic model they become `impulse` ops, which `models` has traced
    unwinding    what an exception would leak or skip is put on a list
    program      those are differentiated, lowered and linked back in

The program itself never leaves LLVM, so what is not differentiated is compiled as clang would compile it.
"""
