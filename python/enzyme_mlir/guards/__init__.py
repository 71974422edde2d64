"""Memory that has two names, of which only one has a shadow.

A derivative follows names: what is written through an `enzyme_dup` pointer gets to a read through the same pointer, but
not to a read of that cell through an `enzyme_const` one, or through a global. Whether two names meet is mostly known
only at run time. So the derivative tests it, and stops with a message where it would be wrong.

    hazards    which reads and writes must not meet; for most functions there are none
    requests   the tests that a request's own operands allow: memrefs, which have extents, and equal pointers
    extents    whether two memrefs have cells in common
    globals    the test that an active pointer does not point into a global which the function names
    watching   the tests for pointers, which have no extent: a copy of the function notes what it touches
    sweeps     what a whole loop touches, so that it is noted once
"""
