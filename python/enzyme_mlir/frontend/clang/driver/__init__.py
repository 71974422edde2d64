"""The command line of a C compiler, the programs that it runs, and its object files. Importing these loads no MLIR.

command      compiles and links, and decides which of the two differentiates
flags        sorts the command line
linking      edits the linker's command line
sanitizers   finds the libraries for `-fsanitize`
openmp       finds the header and the library for `-fopenmp`
toolchain    finds and runs clang
attributes   respells Enzyme's attributes, so that clang keeps them
eigen        compiles a second, plain copy of a source that uses Eigen
units        keeps each source's bitcode in its object file
"""
