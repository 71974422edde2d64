"""Whether users have registered rules. If so, a program's text no longer decides what its derivatives are."""

from __future__ import annotations

import copy
import importlib

from enzyme_mlir.api.source import Source
from enzyme_mlir.interfaces.registry import MODELS, Model
from enzyme_mlir.support.errors import InputError

_ours: dict[str, Model] = {}


def snapshot() -> dict[str, Model]:
    """A copy of the registry, to compare with it later."""
    return {name: copy.copy(model) for name, model in MODELS.items()}


def load_rules() -> None:
    """Import our own rules, and note what they are. This is put off because a hit in the cache does not need them."""
    was_empty = not MODELS
    importlib.import_module("enzyme_mlir.passes.differentiate")
    if was_empty:
        _ours.update(snapshot())


def may_be_customised() -> bool:
    """Whether the registry may differ from our own rules.

    It is also true if something else imported our rules first, which costs only time.
    """
    return _ours != MODELS


def _users_rules() -> list[str]:
    return [name for name, model in MODELS.items() if model.origin is not None]


def users_rules_for(source: Source) -> list[str]:
    """The ops, and the `@functions`, that the program mentions and that have a rule of the user's."""
    if not _users_rules():
        return []
    with source.working_copy() as module:
        text = module.get_asm(print_generic_op_form=True, large_elements_limit=0)
    return [name for name in _users_rules() if f'"{name.removeprefix("@")}"' in text]


def require_rules(names: list[str]) -> None:
    """Refuse a pickle whose rules this process lacks.

    It holds none itself, and would silently get other derivatives.
    """
    for name in names:
        if name not in _users_rules():
            raise InputError(
                None,
                f"this program was pickled with a rule for '{name}', which this process has not registered",
                hint="register it at the top level of a module that both processes import",
            )
