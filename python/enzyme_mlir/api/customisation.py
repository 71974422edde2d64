"""Whether users have registered rules. If so, a program's text no longer decides what its derivatives are."""

from __future__ import annotations

import copy
import importlib

from enzyme_mlir.interfaces.registry import MODELS, Model

_ours: dict[str, Model] = {}


def snapshot() -> dict[str, Model]:
    return {name: copy.copy(model) for name, model in MODELS.items()}


def load_rules() -> None:
    """Import our own rules, which a hit in the cache does without, and note what they are."""
    was_empty = not MODELS
    importlib.import_module("enzyme_mlir.passes.differentiate")
    if was_empty:
        _ours.update(snapshot())


def may_be_customised() -> bool:
    """Also true if something else imported our rules first. That costs time, and nothing more."""
    return _ours != MODELS
