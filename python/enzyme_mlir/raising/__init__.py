"""Raising the `llvm` dialect, so that one set of rules and one planner serve it too.

    requests     where `enzyme-opt` comes in
    functions    a `func.func` copy of each function that a request reaches
    branches     branches become `cf`
    arithmetic   arithmetic and intrinsics become `arith` and `math`
    math_calls   so do calls of the C math library
    library      what we know of the rest of it
    aggregates   structs and arrays in registers become their scalars
    handovers    where a value goes on under another name
    contents     what does untyped memory hold?
    copies       `memcpy` and its kin become typed loads and stores
    spans        which bytes may an access touch?
    byte_flow    where do bytes go that are moved as integers?
    puns         integers that are the bytes of floats or of pointers
    text_calls   the library's functions that print and parse
    text         numbers that leave as text, and may come back
    cursors      pointers that walk through arrays become indices
    views        arrays behind pointers become memrefs
    addresses    from those back to the pointers

What is left for `rules/llvm/pointers.py` is pointers: addresses, loads, stores and allocations.
"""
