"""Running a function on many lanes at once. One transformation serves `enzyme.batch`, `width` and `enzyme.jacobian`.

    batcher      the entry point: a request or a batch becomes a call
    variation    which values and which memory differ from lane to lane
    lanes        where the lanes of such a value are kept
    segments     a run of ops that differ by lane becomes one loop over the lanes
    lockstep     everything else, control flow included, runs once
    generics     the shared part of a `linalg.generic` runs once too
    unrolling    in a nest over arrays, a few lanes are written out
    boundary     the calling convention
    functions    the callees and globals that a batched function needs
    slices       reading and writing one lane of a tensor or a buffer
    lane_ops     `enzyme.broadcast`, `enzyme.concat` and `enzyme.extract`
    jacobian     `enzyme.jacobian`, as a loop over wide derivatives

Inside a loop over lanes every op keeps its own types, so no op needs a rule of its own.
"""
