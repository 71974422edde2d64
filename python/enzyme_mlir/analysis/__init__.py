"""Questions about a function: what it does with memory, and which values carry derivatives. Nothing here edits IR.

Differentiation works on a prepared copy that does not change, so it can afford a graph of the whole function:

    graph         one walk, in which every op describes its flows and its accesses to memory
    nodes         the graph's vertices: values, and classes of memory that are found by unification
    summary       what a caller needs to know of a callee's graph
    program       the graphs of all the functions that a derivative reaches
    activity      which values and ops carry a derivative
    mixed         which references with a shadow may lead to constant memory all the same
    memory        which classes may alias, and whether memory changes before the reverse sweep needs it
    overwrites    the same for the very cell that a load reads

The rest reads the IR directly, so it also serves rewrites and the back end, which change the IR as they go:

    aliases       whether two buffers may share a cell
    sharers       all the buffers that may be a given one, and where they are written
    accesses      loads, stores and accumulations of single cells
    indices       integers as polynomials, and their bounds
    dependence    whether two iterations of a loop may touch the same cell
    instances     the same for single runs of two accesses, in triangles and under conditions
    inequalities  the solver behind that
    corners       the extremes of an index in a nest of loops
    coverage      whether some code writes each cell of an array before it reads it
    divergence    which values and branches differ between the threads of a team
    reductions    carried values that only collect terms
"""
