"""Running `canonicalize` on a graph of blocks so that it ends.

If it cuts a loop of blocks off, and then merges them, an op becomes its own operand and folds for ever. It drops
unreachable blocks only between rounds, so no round may do both:

- The patterns that merge blocks have no name, so they can take turns with the rest.
- Those of `cf.switch` have none either, and they cut blocks off. So the flags of switches hide during the turns, and
  rounds of a single rewrite follow. Those are slow, but little is left for them.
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
    return step.name == "canonicalize" or step.name in _INNER_PIPELINES


def in_turns(step: Step) -> list[Step]:
    """What does the work of a step while no switch can fold."""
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
    """What finishes the work of a step, with the switches in sight."""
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
