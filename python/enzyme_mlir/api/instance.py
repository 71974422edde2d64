"""One load of a program: what its functions have in common, and two loads of the same text do not."""

from __future__ import annotations

from dataclasses import dataclass, field

from enzyme_mlir.api.customisation import require_rules, users_rules_for
from enzyme_mlir.api.failures import Exceptions
from enzyme_mlir.api.source import Source
from enzyme_mlir.backend.calling.globals import Globals


@dataclass(frozen=True, eq=False)
class Instance:
    """A program with its own global variables."""

    source: Source
    files: tuple[str, ...] = ()
    """Those that it was made from, which no output may replace."""
    globals: Globals = field(default_factory=Globals)
    exceptions: Exceptions = field(default_factory=dict)

    def __reduce__(self) -> tuple[object, ...]:
        return _unpickled, (self.source, self.files, self.globals, users_rules_for(self.source))


def _unpickled(source: Source, files: tuple[str, ...], globals_: Globals, rules: list[str]) -> Instance:
    require_rules(rules)
    return Instance(source, files, globals_)
