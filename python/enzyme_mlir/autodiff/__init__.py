"""The engine that builds derivative functions. It asks `rules/` how to treat each op.

derivatives        the cache of derivative functions; start here
task               one derivative to build, with its analyses
options            settings for a whole run
fallback           what a front end provides if it has another way to a derivative
checks             refusing what has no derivative, before anything is built
bodies             the calling conventions around the sweeps
forward            the forward sweep
augment            the first sweep of reverse mode
reverse            the reverse sweep
shadows            shadows for active memory that the user gave none for
owned_blocks       shadows for the heap blocks that a global owns
own_shadows        what may be done with constant memory that meets active memory in one pointer
constant_members   constant memory behind an active pointer, whose shadow is null or itself
results            freeing the results that nobody asked for
"""
