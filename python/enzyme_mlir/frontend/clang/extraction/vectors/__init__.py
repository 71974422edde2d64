"""Code that is written for the processor's vector unit, as plain arithmetic on scalars.

The back end vectorises derivatives again. These steps run on the copy that is differentiated, in this order:

    assembly     drops empty barriers, and reads single instructions
    intrinsics   expands the `llvm.x86.*` calls, lane by lane
    masks        turns `and`, `or` and `xor` on the bits of floats into negations, absolute values and selects

They build with `scalars`.
"""
