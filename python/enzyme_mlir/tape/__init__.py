"""How primal values reach the reverse sweep.

Planning, while a derivative is built:

    scopes        each forward block, its reverse block, and the values that the reverse one needs
    planner       which of those to store, and which to recompute
    mincut        the minimum cut that decides it
    storage       where a stored value waits: in a slot, in an array or on the stack
    layouts       which element of an array belongs to which iteration
    keeping       when a working array waits itself, in place of what was loaded from it
    cell_tapes    one element for each cell of an array that is read many times, and overwritten later
    decisions     the plan as plain data, for reports

Checkpointing (`rules/checkpointing/` emits the loops):

    checkpoints   what a loop's marks ask for
    schedules     how many states to keep, and how many steps to tape at a time
    binomial      where Griewank's schedule puts the next checkpoint
    budget        the schedule that fits in `max_tape` bytes
    relocation    private copies of buffers that may overlap
    journal/      undoing writes to memory behind pointers, which cannot be copied

Removing slots and stacks afterwards:

    slots         promoting slots to SSA values
    forwarding    removing a push and a pop whose pairing is certain
    lowering      lowering the rest to `memref`
    lifetimes     where each is freed
    stacks        the growing buffer of a stack
    encoding      the bytes of a value on a stack
    blanks        what an empty slot or stack gives
"""
