"""Running a function on many lanes at once. One transformation serves `enzyme.batch`, `width` and `enzyme.jacobian`.

    variation    which values and which memory differ from lane to lane?
    lanes        where the lanes of such a value are kept
    segments     a run of ops that differ by lane becomes one loop over the lanes
    lockstep     all else, control flow too, runs once
    unrolling    in a nest over arrays, a few lanes are better written out
    boundary     the calling convention
    batcher      the requests, and the functions made for them

Inside a loop over lanes every op keeps its own types, so no op needs a rule of its own.
"""
