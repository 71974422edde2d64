"""OpenMP, from the calls that clang and flang make of its run-time library to plain functions of a thread's number.

    __kmpc_fork_call(outlined, &n, &x)             region(0, team_size(), n, x)

    outlined(n, x):                                region(thread, threads, n, x):
      __kmpc_for_static_init(&lower, &upper)         lower, upper = this thread's part of 0..n
      for i in lower..upper: ...                     for i in lower..upper: ...
      __kmpc_barrier()                               barrier()

These are steps of `extraction/`, on its copy of the program. `raising/regions.py` then runs each region once for every
thread's number, in parallel loops that end at its barriers. `runtime/library/openmp.c` has the schedules.

    refusals   names the constructs that have no derivative
    regions    makes the functions, and gives them the numbers that the library would
    captures   passes by value the variables that a region only reads
    atomics    turns the loops behind `omp atomic` into the updates that they make
    counters   says that the variable of a shared loop does not wrap
"""
