"""Taking assertions out of loops, where a test beforehand can tell that they will hold.

    for i in 0..n:                    if n <= len(x):
      assert i < len(x)                 for i in 0..n: s += x[i]
      s += x[i]                       else:
                                        the loop as it was

The second version is for the run that is about to fail, and says where. It also serves if the test was too cautious, so
an assertion that is never reached never fails. Of a loop that only asserts, nothing is left in the first version.
"""

from __future__ import annotations

from functools import partial, reduce

from mlir import ir

from enzyme_mlir.backend.assertions.proofs import Prover
from enzyme_mlir.ir import build
from enzyme_mlir.ir.loops import Loop, is_loop, keep_as_written, loop_ops, outermost_loops
from enzyme_mlir.ir.traversal import ancestors, find


def hoist_assertions(root: ir.Operation) -> bool:
    """Version the outermost loops under `root` that assert. Returns whether any loop held an assertion."""
    loops = [loop.op for loop in outermost_loops(root) if not loop.is_final and find(loop.op, "cf.assert")]
    for op in loops:
        with ir.InsertionPoint(op), op.location:
            prover = Prover(Loop(op))
            tests = {each: test for each in find(op, "cf.assert") if (test := prover.always_holds(each)) is not None}
            if any(map(_is_frequent, tests)):
                _split(op, list(tests), reduce(partial(build.integer, "andi"), tests.values(), prover.premises()))
        hoist_assertions(op)  # An inner loop may know more, as when the outer one rewrites an array of indices.
    return bool(loops)


def _is_frequent(assertion: ir.Operation) -> bool:
    """Whether it is in an innermost loop. One that only precedes a loop is not worth a second copy of that loop."""
    return len(loop_ops(next(filter(is_loop, ancestors(assertion))))) == 1


def _split(loop: ir.Operation, proved: list[ir.Operation], is_safe: ir.Value) -> None:
    choice = build.op("scf.if", [is_safe], build.types_of(loop.results), 2)
    with ir.InsertionPoint(build.add_block(choice, region=1)):
        copy = loop.clone().operation
        build.op("scf.yield", list(copy.results))
    for each in loop_ops(copy):
        keep_as_written(each)
    for old, new in zip(loop.results, choice.results, strict=True):
        old.replace_all_uses_with(new)
    with ir.InsertionPoint(build.add_block(choice)):
        loop.move_before(build.op("scf.yield", list(loop.results)))
    for assertion in proved:
        assertion.erase()
