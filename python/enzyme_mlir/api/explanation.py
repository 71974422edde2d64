"""What the tape planner decided, told by source line."""

from __future__ import annotations

import itertools
import linecache
import os
from dataclasses import dataclass, field, replace

from enzyme_mlir.api.entries.recipe import Recipe, options_for, requested
from enzyme_mlir.api.source import Source
from enzyme_mlir.frontend.python.wording import in_python_words
from enzyme_mlir.passes.pipeline import lower_requests
from enzyme_mlir.tape.decisions import Decision, Route

_WIDEST_TEXT = 72
_WHOLE_OPS = {Route.REPLAYED: "one iteration at a time", Route.CHECKPOINTED: "one segment at a time"}


@dataclass(frozen=True)
class Explanation:
    """Print it. `decisions` are in the order of the source."""

    decisions: tuple[Decision, ...]
    _text: str = field(compare=False)

    def __repr__(self) -> str:
        return self._text


def explain(source: Source, recipe: Recipe) -> Explanation:
    with requested(source, recipe) as (module, _):
        decisions = sorted(lower_requests(module, replace(options_for(source, recipe), reports=True)), key=_place)
    rows, is_python = [], source.outline(recipe.function).language == "python"
    for _, group in itertools.groupby(decisions, lambda decision: _place(decision)[:2]):
        first, *others = group
        at = first.position
        heading = f"{os.path.basename(at.file)}:{at.line}" if at else "?"
        line = "" if at is None else linecache.getline(at.file, at.line) if is_python else source.line(at)
        text = " ".join(line.split())
        rows.append(f"{heading}  {text if len(text) <= _WIDEST_TEXT else text[: _WIDEST_TEXT - 3] + '...'}".rstrip())
        for row, same in itertools.groupby(sorted(map(_row, (first, *others)))):
            words = in_python_words(row).replace(" index ", " int ") if is_python else row
            rows.append(f"    {words}" + (f" ({count} times)" if (count := len(list(same))) > 1 else ""))
    return Explanation(tuple(decisions), "\n".join([*rows, *_totals(decisions)]))


def _place(decision: Decision) -> tuple[str, int, int]:
    at = decision.position
    return (at.file, at.line, at.column) if at else ("", 0, 0)


def _row(decision: Decision) -> str:
    route = f"{decision.route.value:13}"
    if decision.route in _WHOLE_OPS:
        return f"{route} {decision.op}, {_WHOLE_OPS[decision.route]}"
    what = f"{route} {decision.type} {'carried by' if decision.is_carried else 'from'} {decision.op}"
    if not decision.bytes:
        return what
    return f"{what}: {decision.bytes} bytes{' a cell' * decision.is_per_cell} per {_unit(decision.depth)}"


def _unit(depth: int) -> str:
    return "call" if depth == 0 else "iteration" if depth == 1 else f"iteration, {depth} loops deep"


def _totals(decisions: list[Decision]) -> list[str]:
    stored = [decision for decision in decisions if decision.bytes]
    if not stored:
        is_checkpointed = any(decision.route is Route.CHECKPOINTED for decision in decisions)
        return ["only checkpoints are stored" if is_checkpointed else "nothing is stored"]
    totals = []
    for depth in sorted({decision.depth for decision in stored}):
        here = [decision for decision in stored if decision.depth == depth]
        fixed, unsized = sum(d.bytes for d in here if not d.is_per_cell), sum(d.is_per_cell for d in here)
        arrays = f", and {unsized} of the arrays whose size is known only at run time," if unsized else ""
        totals.append(f"in all, {fixed} bytes{arrays} per {_unit(depth)}")
    return totals
