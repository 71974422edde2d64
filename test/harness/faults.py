"""Shows that the random programs can fail: plants one fault at a time, and tries seeds until one catches it.

As a script: `python -m harness.faults [NAME...]`. A fault is an edit to the source of one function, made only in a
child process. A seed counts only if it gives wrong numbers or misuses memory, and passes without the fault.
"""

import __future__

import inspect
import multiprocessing
import os
import random
import sys
import textwrap
import types
from collections.abc import Callable
from dataclasses import dataclass

from enzyme_mlir.analysis import accesses, dependence, memory
from enzyme_mlir.backend.loops import dead
from enzyme_mlir.rules import arith
from enzyme_mlir.rules import memref as memref_rules
from enzyme_mlir.rules.families import cells
from enzyme_mlir.rules.loops import schedule
from enzyme_mlir.tape import planner
from harness import loop_language, random_loops
from harness.optimised import Optimised
from harness.trial import trial

SEEDS = 300
_WRONG, _REFUSED = 3, 4


def _program(seed):
    trial(random.Random(seed), further=())


def _nest(seed):
    source, scope = random_loops.nest("nest", seed), dict(vars(loop_language))
    exec(source, scope)
    optimised = Optimised(loop_language.translate(source), register_bytes=32, threads=False)
    for n in (3, 21):
        optimised.check(scope["nest"], *random_loops.arguments(n, seed))


@dataclass(frozen=True)
class Fault:
    function: types.FunctionType
    right: str
    wrong: str
    attempt: Callable[[int], None] = _program

    def code(self):
        source = textwrap.dedent(inspect.getsource(self.function))
        assert source.count(self.right) == 1, f"{self.function.__qualname__} has changed"
        edited = compile(source.replace(self.right, self.wrong), "fault", "exec", __future__.annotations.compiler_flag)
        return next(each for each in edited.co_consts if isinstance(each, types.CodeType))


FAULTS = {
    "rule-order": Fault(arith._precedes, "(x < y) |", "(y < x) |"),
    "rule-store": Fault(cells.Cells._reverse_store, "build.op(self._store,", "False and build.op(self._store,"),
    "rule-leak": Fault(memref_rules.reverse_allocation, "build.dealloc(sweep.shadow(op.result))", "pass"),
    "analysis-aliases": Fault(memory.Memory.alias_group, "memory in self._shared", "False"),
    "analysis-iterations": Fault(
        dependence.writes_are_disjoint, "separation_within([*map(Footprint.of, group)], loop) == 1", "True"
    ),
    "planner-reload": Fault(
        planner._ScopePlanner._cost_of_recomputing,
        "candidate.value not in self._scopes.rereadable",
        "op.name != 'memref.load'",
    ),
    "planner-order": Fault(planner.fill_placeholders, " and not scope.uses_stack:", ":"),
    "schedule-recurrence": Fault(schedule.schedule_of, " or Carry.RECURRENCE in carries", ""),
    "schedule-replay": Fault(schedule.schedule_of, " and not sweep.changes_after(op, access.memory)", ""),
    "loops-dependence": Fault(
        dependence._separation_by_stride, "(forth[stride], back[stride])", "(forth[stride],)", _nest
    ),
    "loops-forwarding": Fault(accesses.Access.is_same_cell, " and self.subscripts == other.subscripts", "", _nest),
    "loops-dead": Fault(dead._Liveness._describe, "*channel.values,", "channel.values[0],", _nest),
}


def _try(fault, seeds, progress, planted):
    if planted:
        fault.function.__code__ = fault.code()
    for seed in seeds:
        progress.value = seed
        try:
            fault.attempt(seed)
        except Exception as error:
            os._exit(_WRONG if isinstance(error, AssertionError) else _REFUSED)


def catch(fault, first=0):
    """The first seed that catches the fault, if one does."""
    processes = multiprocessing.get_context("fork")
    progress = processes.RawValue("q", first)

    def status(seeds, planted):
        child = processes.Process(target=_try, args=(fault, seeds, progress, planted), daemon=True)
        child.start()
        child.join()
        return child.exitcode

    while found := status(range(progress.value, SEEDS), planted=True):
        if found == _WRONG and status([progress.value], planted=False) == 0:
            return progress.value
        progress.value += 1
    return None


def main(names):
    os.environ["ENZYME_MLIR_CACHE"] = ""  # The cache would not notice the edit.
    missed = 0
    for name in names or FAULTS:
        seed = catch(FAULTS[name])
        print(f"{name}: {'MISSED' if seed is None else f'caught by seed {seed}'}", flush=True)
        missed += seed is None
    sys.exit(missed > 0)


if __name__ == "__main__":
    main(sys.argv[1:])
