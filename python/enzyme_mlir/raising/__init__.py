"""Raising the `llvm` dialect to loops, scalars and typed memory, so that one set of rules and one planner serve it too.

    llvm.func @f(%x: !llvm.ptr, %n: i64)            func.func @f.raised(%x: !llvm.ptr, %n: i64)
    ^loop(%p):                                        %view = cast %x to memref<?xf64>
      %v = llvm.load %p                               scf.for %i = 0 to %n
      %s = llvm.call @sin(%v)                           %v = memref.load %view[%i]
      ...                                               %s = math.sin %v
      llvm.cond_br %more, ^loop(%p + 8), ^end           ...

The modules, in the order in which a function meets them:

    requests        finds the requests that need raising, for `enzyme-opt`; the C front end has its own way in
    functions       copies each function that a request reaches, and runs the steps below on the copy
    branches        turns LLVM's terminators into those of `cf` and `func`
    aggregates      splits structs and arrays in registers into their scalars
    arithmetic      turns arithmetic and intrinsics into `arith` and `math`
    library_calls   does the same for calls of the C library
    memory/         infers what untyped memory holds, and gives its accesses types
    text            finds numbers that are printed and may be parsed again
    cursors         turns pointers that walk through arrays into indices
    regions         turns OpenMP's parallel regions into parallel loops

The addresses, loads, stores, allocations and calls that remain have their rules in `rules/llvm`.
"""
