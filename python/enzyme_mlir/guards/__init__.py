"""Run-time tests for memory that a function reaches under two names, of which only one has a shadow.

A derivative follows names. What is written through an `enzyme_dup` pointer reaches a read through the same pointer. It
does not reach a read of the same cell through an `enzyme_const` pointer or a global:

    f(dup out, const in):  out[0] = x * x;  return in[0]          if in == out, the derivative of x * x is lost

Usually only the running program knows whether two names meet. So the derivative tests it, and stops with a message.

    hazards      finds the reads and writes that must not meet; most functions have none
    requests     tests the operands of a request, which is enough for memrefs, since they have extents
    extents      builds the test of whether two memrefs have cells in common
    globals      tests that an active pointer does not point into a global that the function uses by name
    watching     tests pointers, which have no extent: a copy of the function reports each range that it touches
    meetings     tells before a call that it would stop, so that a front end can take another way
    members      tests whether an array that is written has no shadow in an active struct
    footprints   finds the range that a whole loop nest touches, so that it is reported once

One test is for speed alone:

    overlap/     tests that the arrays are apart, so that a derivative which need not tape them can run
"""
