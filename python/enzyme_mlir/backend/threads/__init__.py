"""Running a loop on several threads.

`division` deals the iterations into shares. `workload` estimates how many are worth it, `copies` gives each its own
buffers to accumulate into, and `closures` hands them to the thread pool.
"""
