"""Reversing a loop from checkpoints.

reversal      the algorithm; start here
steps         running any range of the loop's steps
memory        the memory that a checkpoint must copy
costs         whether every step needs the same tape
"""
