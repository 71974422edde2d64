"""Testing before a derivative runs that its arrays do not overlap, so that nobody has to write `restrict`.

If `c` may be `a`, then `c[i] += a[i] * b[i]` may overwrite what it has read, and the planner must tape every load. So a
function gets two derivatives, and an *inspector* that chooses between them:

    if inspector(arguments and shadows):      follows only the integers, and finds the bytes that each array will use
        derivative of the trusting copy       in which marks say that the arrays are apart
    else:
        derivative of the function            compiled with little effort

    trusting    decides whether that pays, and makes the copy
    members     loads the pointers and sizes in structs once, before the loops
    first_trips lets the inspector into a loop that runs until it has converged
    spans       the bytes that an access touches, as polynomials in the counters
    stores      which stores may change a pointer or an integer that is loaded
    foresight   which values can be computed ahead, and by which ops
    probes      which loops the inspector must run for an access, and which it can solve
    rows        gives a flat array its axes back, if the inspector finds that each subscript stays in its row
    inspector   builds the inspector
"""
