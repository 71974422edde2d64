"""The rules for what raising leaves of the `llvm` dialect: pointers, allocations and calls of functions with no body.

pointers     addresses, globals, loads, stores and untyped copies
calls        hands each call to the model that `libc/table.py` names; allocators and inactive functions
bounds       the model of the call that tells Python's bounds checks of a shadow
printing     the model of calls that print and parse
mpi          the models of MPI's calls
mpi_abi      the handles and constants of MPICH and of Open MPI
registered   the model of calls that a C program has registered its own derivative for
stand_ins    the model of the choice between a shadow and a stand-in
"""
