"""Counted loops.

handlers      the rules, which build the adjoint loop
schedule      what a loop carries, and in which order its adjoint may run
extremes      running maxima and minima
"""
