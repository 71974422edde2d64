"""`check`: compare the derivatives with finite differences and, where they part, find the op that is responsible.

`trials` runs the program as users get it. Only if that fails does `probing` make a copy that reports every number,
`traces` run it, and `blame` read the reports.
"""
