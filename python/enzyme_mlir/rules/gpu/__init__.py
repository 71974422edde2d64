"""The `gpu` dialect. The rules see kernels in the form that `prepare/kernels/` gives them.

launches      a kernel's tangent and its adjoint are kernels; start here
replays       which kernels and loops can run again in the adjoint, in place of a tape
trips         how long the tape of a thread's loop can get
sharing       how the adds of an adjoint are kept from racing
threads       whether two threads may touch one cell
collectives   barriers, shuffles and reductions
memory        the device's memory, and a block's
"""
