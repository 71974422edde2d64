"""Building, walking and editing IR, and the facts about it that every layer shares. Nothing here differentiates.

Facts, each of which is written down only here:

    control           how values flow through regions and branches
    marks             our attributes on the ops of other dialects
    sizes             the sizes and alignments of types
    stand_ins         what serves as the shadow of constant memory
    views             which ops make views

Reading and editing:

    traversal         walking ops, blocks and uses
    queries           what MLIR's C++ knows of an op, and its bindings do not tell
    callgraph         which functions a function names
    dominance         dominator trees and frontiers
    nesting           the limit on the depth of regions
    build             short builders for stock ops
    cloning           copying and replacing ops
    edges             editing the edges between blocks
    symbols           adding and finding functions and globals
    seldom_run        keeping optimisers away from functions that seldom run

Helpers for one kind of op or type: `accumulations`, `fastmath`, `gpu`, `llvm`, `loops` and `memrefs`.

`passes/` runs MLIR's own passes safely.
"""
