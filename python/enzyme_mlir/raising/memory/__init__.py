"""What untyped memory holds, and how its accesses become typed ones.

A float has a derivative, a pointer has a shadow and an integer has neither. So a derivative must know what bytes are.

    value_flow         says where a value goes on unchanged, through a branch or a call
    aligning           turns a pointer that is aligned through an integer into an offset
    choices            turns a load from a choice of addresses into a choice of loads
    words              turns an integer that only carries a float into that float
    byte_types         infers the types at each offset of each object, from the way the program uses it
    spans              says which bytes one access may touch, and what they may hold
    byte_flow          follows bytes that travel as integers
    copies             turns `memcpy`, `memset` and `realloc` into typed loads and stores
    reinterpretation   marks the integers that may really be floats or addresses
    distances          turns the difference of two pointers into one block into arithmetic on indices
    merges             turns a choice of pointers into one array into a choice of indices
    blocks             drops the tests for null around a block that is only used as an array
    arrays             turns accesses to arrays of numbers into accesses to memrefs
    hoisting           loads a pointer before a loop that does not change it
    addresses          finds the pointer and the bytes behind such an access again, for `guards/`
"""
