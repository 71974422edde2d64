"""What users of Python touch. Start at `program`.

functions/                      `jit`, `grad` and the others, on Python functions
program, source, instance       a loaded program: its methods, its text, and its global variables
entries/, bounds/               build the function that a method asks for, and check its accesses
compiled, pullbacks, densities  what the methods return
structures/                     arguments and results that are trees, and `has_aux`
sparse                          what `sparse=True` returns
arguments                       convert the arguments of a call, or say what is wrong with them
failures                        the exception for each failure of compiled code
export, explanation, checking/  `export`, `explain` and `check`
device/                         calls and arrays on a GPU
integrations/                   SciPy, PyTorch and JAX
from_jax, from_torch            a program from a function of JAX, or from a module or a function of PyTorch
implicit                        name a residual or a fixed-point loop
customisation, files, keywords  users' rules, files and options
"""
