"""OpenMP as parallel loops. C, C++ and Fortran come here by way of `raising/regions.py`.

directives   rewrites the ops of the `omp` dialect
clauses      their private variables and reductions
loops        their loops, and the schedules that share those out
teams        splits a team of threads into parallel loops, for the dialect and the languages alike
reductions   folds a team's reductions in after it, where that saves a split
stack        moves the variables on a team's stacks to the heap
"""
