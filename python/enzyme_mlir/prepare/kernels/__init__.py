"""One form for all kernels of the `gpu` dialect, which both the rules and the host's back end start from.

launches    every kernel becomes a synchronous `gpu.launch` that calls nothing
bodies      ids become the launch's arguments, and memory becomes ops
halving     a loop that halves its counter becomes a counted one
sharing     one thread stores for all, and swapped buffers become numbers
extremes    the winner of an atomic maximum stores its value in a second kernel
staging     workgroup memory that a loop fills anew in each iteration moves into that loop
settling    the way back to stock kernels, for a derivative

In this form a `gpu.alloc` inside a kernel stands for workgroup memory, and a `gpu.memset` of that for a fill by the
whole block. No stock pass takes those for a thread's own.
"""
