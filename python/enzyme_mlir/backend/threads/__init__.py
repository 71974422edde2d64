"""Running a loop on several threads.

`division` deals the iterations into shares. `workload` estimates how many are worth it, `copies` gives each its own
buffers to accumulate into, and `closures` hands them to the thread pool. `windows` finds what to copy of C's arrays.

The parallel loops of an OpenMP program are divided already. `teams` runs them on that program's threads. `claims` lets
those add without atomics, in the `ranges` of memory that they can work out beforehand.
"""
