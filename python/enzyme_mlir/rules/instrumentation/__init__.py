"""Calls that we put into a function in order to observe or stop its derivative.

pause         stops a derivative between its two sweeps
probes        report the derivative of a value to `check`
watches       store the adjoint of a value at a given address
"""
