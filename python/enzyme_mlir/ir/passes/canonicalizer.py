"""Running `canonicalize` on a graph of blocks so that it ends.

MLIR's pass can loop for ever. If one pattern makes a cycle of blocks unreachable and another then merges those blocks,
an op becomes its own operand, and folding it never ends. The pass drops unreachable blocks only between its rounds. So
we make sure that no round does both:

- The patterns that merge blocks have no name. We run the named patterns and the nameless ones in turns.
- The patterns of `cf.switch` are nameless too, and they can make blocks unreachable. So we hide the flag of each switch
  during the turns, and afterwards run rounds of a single rewrite each. Those are slow, but little is left for them.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from enzyme_mlir.support.pipeline_text import Step, parse_options, parse_pipeline

_COMPOSITE = "composite-fixed-point-pass"
_INNER_PIPELINES = {"inline": ("default-pipeline", "op-pipelines"), _COMPOSITE: ("pipeline",)}
_NAMELESS = '""'
_SINGLE_REWRITES = 200

Options = Mapping[str, str | None]


def canonicalizes(step: Step) -> bool:
    """Whether the step may run `canonicalize`, itself or in a pipeline of its own."""
    return step.name == "canonicalize" or step.name in _INNER_PIPELINES


def in_turns(step: Step) -> list[Step]:
    """The steps that do the work of `step` in turns. The flags of switches must be hidden while they run."""
    options = parse_options(step.options)
    if step.name == "canonicalize" and _merges(options):
        merging = _with(Step(step.name), {**options, "enable-patterns": _NAMELESS})
        return [_with(replace(step, name=_COMPOSITE), {"pipeline": f"{_without_merging(options)},{merging}"})]
    if step.name == "inline" and "default-pipeline" not in options:
        lean = _with(step, {**options, "default-pipeline": str(_without_merging({}))})
        return [*in_turns(lean), *in_turns(Step("canonicalize", anchors=step.anchors))]
    for key in _INNER_PIPELINES.get(step.name, ()):
        if inner := options.get(key):
            options[key] = ",".join(str(turn) for each in parse_pipeline(inner) for turn in in_turns(each))
    return [_with(step, options) if step.name in _INNER_PIPELINES else step]


def one_rewrite_at_a_time(step: Step) -> Step:
    """The step that finishes the work of `in_turns`, once the flags of switches are visible again."""
    options = parse_options(step.options) if step.name == "canonicalize" else {}
    limits = {"max-num-rewrites": "1", "max-iterations": str(_SINGLE_REWRITES), "test-convergence": "false"}
    return _with(replace(step, name="canonicalize"), {**options, **limits})


def _merges(options: Options) -> bool:
    enabled, disabled = _labels(options, "enable-patterns"), _labels(options, "disable-patterns")
    return (not enabled or "" in enabled) and "" not in disabled


def _labels(options: Options, key: str) -> list[str]:
    text = options.get(key)
    return [label.strip(" \"'") for label in text.split(",")] if text else []


def _without_merging(options: Options) -> Step:
    disabled = ",".join(filter(None, (options.get("disable-patterns"), _NAMELESS)))
    return _with(Step("canonicalize"), {**options, "disable-patterns": disabled})


def _with(step: Step, options: Options) -> Step:
    words = (key if value is None else f"{key}={{{value}}}" for key, value in options.items())
    return replace(step, options=" ".join(words))
