"""Simplifying a copy of a function before it is differentiated. `copies` runs the steps, in about this order:

    lowerings         users' own ops become stock ops
    kernels/          every GPU kernel becomes one plain `gpu.launch`
    trip_counts       loops that MLIR might miscount get a plain counter
    inlining          small callees are inlined
    specialising      a recursive call that passes a known function gets a callee of its own
    indirect          indirect calls become a switch over direct ones
    structure         branches between blocks become `scf`
    exits             a long chain of early exits becomes shallow
    uplift            counted `scf.while` loops become `scf.for`
    inductions        carried integers that count are computed from the loop's counter
    hoisting          pure ops leave a loop, and do no harm if it never runs
    invariants        calls and inner loops leave the loops that do not change them
    local_arrays/     small arrays become values, and scratch arrays become private to an iteration
    fixed_cells       a cell that a loop updates becomes a carried value, once arrays are known to be apart
    marked_loops      loops keep their marks, and take the shape that checkpointing needs
    renewed_buffers   a checkpointed loop keeps one buffer, instead of allocating one at each step
    nulls             each use of a null reference gets its own

`ties` and `single_lanes` protect two kinds of op from MLIR's folders. `visibility` says which globals other code sees.
`openmp/` turns OpenMP into parallel loops, and `barriers/` splits such a loop at its barriers.
"""
