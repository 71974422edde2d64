"""Messages in the words of C and C++.

The compiler's core speaks of MLIR. Every message passes through here on its way to someone who wrote C or C++:

    'llvm.store' needs a shadow for the global '_ZZ4stepdE4work'
    this store needs a shadow for the static variable 'work' of 'step'

    phrases      restates a message, its notes and its hint; start reading here
    names        turns symbols into the names that the source has
    parameters   marks each parameter with its name, for the core to use in place of its number
    chains       starts an error at the user's own line, and follows the calls from there into the library

The driver imports `phrases` for every source, so that module, and this one, must not import MLIR.
"""
