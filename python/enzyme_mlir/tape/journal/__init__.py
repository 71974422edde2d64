"""Checkpoints of memory that lies behind pointers.

A memref has a length, so a checkpoint can copy it. The state of a C or C++ program has none: it is reached through
pointers that the steps swap, allocate and free, and that lie in other such memory. So here the steps run in place, and
a *journal* learns at run time what they change. A checkpoint is a mark in the journal, and going back is an undo.

Before it is differentiated, the function is rewritten from its first checkpointed loop to its end, callees and all:

                                        begin()                             reversed as end()
    for i in 0..n: u[i] = ...           note(u, 8 * n); for i in 0..n: u[i] = ...
    s->v = malloc(n)                    note(&s->v, 8); s->v = block(malloc(n), n, free)
    free(old)                           free(old), once no checkpoint can need it
    r = rand()                          r = kept(is_replaying() ? 0 : rand())

    calls          the calls of the run-time system, `backend/runtime/journal.c`, which keeps the journal
    planning       whether a derivative needs a journal, where it begins, and what stands in the way
    library        what a replay does about a call of the C or C++ library
    rewriting      the copies of the functions that keep the journal

`rules/checkpointing/` marks and rewinds the journal, and has the derivative rules of its calls.
"""
