"""How compiled code is entered and left, from Python and from C. Start at `executable`.

executable, builtin         compile an entry function, and wrap it as a Python builtin
c_interface                 wrap it as a C function, with a header
xla                         describe it to XLA, for `to_jax`
halves                      cut a derivative in two, for `vjp`
globals, thread_locals      one set of global variables for all the functions of a program
interrupts, mallocs         let Ctrl-C end a call, and lose no memory when it does
"""
