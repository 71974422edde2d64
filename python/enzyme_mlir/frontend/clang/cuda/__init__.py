"""CUDA C++: derivatives inside `__global__` and `__device__` functions.

    f.cu ─ clang, for the device ─ LLVM IR ─ differentiate, as for C ─ link libdevice ─ PTX

A derivative is code for one thread. Every thread of the kernel runs it, so it adds to shadows atomically, and its
adjoint waits where the primal did.

    command      the route above, as `enzyme-c++` takes it
    libdevice    sends the C library's math to NVIDIA's
    program      what differs from a program for the host
    threads      barriers, shuffles and atomics: to the ops that have rules, and back
    tiles        lets the adjoint stage a `__shared__` array again, in place of a tape
    spaces       hides address spaces from the rules

`include/enzyme_cuda.h` declares what nvcc would, and `runtime/cuda.cu` defines it.
"""
