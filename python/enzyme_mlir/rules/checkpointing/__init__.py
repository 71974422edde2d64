"""Reversing a loop from checkpoints.

reversal      the algorithm; start here
steps         running any range of the loop's steps
plain         running a step without a tape
memory        the memory that a checkpoint must copy
journal_calls the rules of the calls that keep the journal, which serves for memory behind pointers
refusals      saying why a loop cannot be checkpointed
costs         whether every step needs the same tape
"""
