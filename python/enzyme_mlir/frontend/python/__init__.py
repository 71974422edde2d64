"""From a Python function to `scf`, `memref`, `arith` and `math`.

An interpreter walks the syntax tree. What it can know now, such as a tuple, a dtype or which function a name means, it
works out as Python would. Numbers and arrays that only the run can know are `Value`s, whose operators emit IR.

It is hopeful in two ways, so that everyday code comes out as plain loops:

- It *assumes* what the example arguments show, such as that a slice fits its array, and tests that on entry
  (`values/facts.py`). If a later call fails the test, the function is translated again.
- It takes the cheap choice first, such as not to store an array. When that proves wrong it notes a *lesson*, and starts
  over (`values/lessons.py`).

translation     the way in: a function and example arguments give a module
captures        globals and closures, and the test of whether they have changed
transformed     `em.grad(f)` and the like, as values
outlining       a call as a function of its own, for a derivative or a rule to name
parallel        `prange`
lifetimes       where each buffer is freed
wording         the core's messages, in Python's words
swaps           loops that exchange their arrays are unrolled
values/         numbers and arrays, and the IR behind them
language/       statements, expressions, calls and control flow
library/        NumPy, `math` and the builtins, as tables
"""
