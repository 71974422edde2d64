"""Where Griewank's binomial schedule puts its next checkpoint.

With s checkpoints, and no step run more than t times, at most b(s, t) = C(s + t, t) steps can be reversed. For n steps
take the least t with b(s, t) >= n. The steps before the next checkpoint must then be reversible with one run fewer, and
those after it with one checkpoint fewer: their number lies between n - b(s - 1, t) and b(s, t - 1).
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import build


def progress(steps: ir.Value, states: ir.Value) -> ir.Value:
    """The middle of that range, for `index` operands; all the steps if there is nothing to choose."""
    is_trivial = build.integer("ori", build.compare("sle", steps, 1), build.compare("sle", states, 1))
    # Spare checkpoints change nothing, and without them the products below stay small.
    n = build.select(is_trivial, build.index(1), steps)
    s = build.integer("minsi", states, n)

    def one_more_run(t: ir.Value, _: ir.Value, reach: ir.Value) -> list[ir.Value]:
        t = build.integer("addi", t, 1)
        return [t, reach, build.integer("divui", build.integer("muli", reach, build.integer("addi", s, t)), t)]

    _, with_fewer_runs, reach = build.repeat(
        [build.index(0), build.index(0), build.index(1)], lambda *state: build.compare("slt", state[2], n), one_more_run
    )
    with_fewer_states = build.integer("subi", reach, with_fewer_runs)
    least = build.integer("maxsi", build.integer("subi", n, with_fewer_states), 1)
    middle = build.integer("divui", build.integer("addi", least, with_fewer_runs), 2)
    return build.select(is_trivial, steps, middle)
