"""Every call of native code that the bindings do not offer. No other package imports `ctypes`.

isolation, import_hook, elf     load MLIR and LLVM apart from any other copy in the process
mlir_library                    what MLIR exports and its bindings do not wrap
rehearsal                       tries MLIR's parser in a copy of the process, where it may crash
search                          finds ops by name
helpers                         compiles the `.mlir` files of those two
llvm_ir                         the binding to libLLVM, and helpers that read and edit a module
codegen, loader                 compile LLVM IR to an object file, and load that into this process
dlpack                          the capsules in which libraries lend each other arrays on a GPU
demangling                      the declaration that a symbol of C++ stands for
memory_files                    files that live in memory
cpython, addresses              Python's C interface, and raw memory and functions
"""
