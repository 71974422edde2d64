"""The steps on the copy that is differentiated, which turn flang's LLVM IR into what the route of C understands.

steps         runs the others, some before inlining and some after; start reading here
inlining      chooses the procedures that are always inlined
dispatch      finds the procedures that a type-bound call may go to
descriptors   takes descriptors apart into scalars
strides       turns strides in bytes into strides in elements
loops         gives loops the forms that they have in C
closures      replaces the trampolines of internal procedures
models        instantiates the templates in `frontend/flang/runtime/` for the calls of flang's run-time library
tables        writes derived types as C++ structs for those
variables     finds the allocatable arrays in module variables
"""
