"""`check`: compare the derivatives with finite differences and, where they differ, find the op that is responsible.

`trials` runs the program as users get it, with the help of `subject` and `slopes`, and `comparison` judges each trial.
Only if a trial fails does `probing` make a copy of the program that reports every number. `traces` runs that copy, and
`blame` reads its reports. `rule` checks a single op.
"""
