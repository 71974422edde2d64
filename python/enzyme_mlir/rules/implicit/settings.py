"""The options of an implicit function. In IR they are a dictionary, whose keys are the names of the fields."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

from mlir import ir

from enzyme_mlir.support.errors import InputError, SourcePosition

METHODS = ("gmres", "cg", "bicgstab", "direct", "sparse")
OPTIONS = ("method", "tolerance", "max_iterations", "residual_tolerance")
"""Those that a user may give."""


@dataclass(frozen=True)
class Settings:
    """None is the default, which depends on the precision or on the number of unknowns."""

    method: str | None = None
    tolerance: float | None = None
    """For the linear system: the size of its residual, relative to its right-hand side."""
    max_iterations: int | None = None
    """The most products with the Jacobian that the linear system may take."""
    residual_tolerance: float | None = None
    """For the user's solution: its residual, relative to how much that changes when each x moves by the largest."""
    subject: str = "the solver"
    """For messages."""
    bits: int = 64
    """The width of the narrowest unknown."""

    @staticmethod
    def checked(options: Mapping[str, object], where: ir.Location | SourcePosition | None) -> Settings:
        """From a user's options."""
        for name, value in options.items():
            if name not in OPTIONS:
                hint = f"the options are: {', '.join(OPTIONS)}"
                raise InputError(where, f"an implicit function has no option '{name}'", hint=hint)
            if name == "method":
                is_valid, expected = value in METHODS, f"one of {', '.join(METHODS)}"
            elif name == "max_iterations":
                is_valid, expected = type(value) is int and 0 < value < 2**62, "a positive integer"
            else:
                is_valid, expected = isinstance(value, float) and 0 < value < math.inf, "a positive float"
            if not is_valid:
                raise InputError(where, f"the option '{name}' must be {expected}, not {value!r}")
        return Settings(**options)  # type: ignore[arg-type]

    @staticmethod
    def of(mark: ir.Attribute, where: ir.Location) -> Settings:
        """The inverse of `attribute`."""
        options = entries_of(mark, where)
        subject, bits = options.pop("subject", Settings.subject), options.pop("bits", Settings.bits)
        return replace(Settings.checked(options, where), subject=str(subject), bits=32 if bits == 32 else 64)

    def attribute(self) -> ir.Attribute:
        """All the fields that are set."""
        return dictionary(asdict(self))

    @property
    def rounding(self) -> float:
        """The relative error of one operation of the residual."""
        return 2.0**-52 if self.bits == 64 else 2.0**-23


def entries_of(mark: ir.Attribute, where: ir.Location) -> dict[str, object]:
    """Those of a dictionary, as Python values where they are numbers or text. A unit attribute has none."""
    if isinstance(mark, ir.UnitAttr):
        return {}
    if not isinstance(mark, ir.DictAttr):
        raise InputError(where, f"the options of an implicit function must be a dictionary, not {mark}")

    def plain(value: ir.Attribute) -> object:
        if isinstance(value, ir.StringAttr):
            return value.value_bytes.decode(errors="replace")
        return value.value if isinstance(value, ir.IntegerAttr | ir.FloatAttr) else value

    return {named.name: plain(named.attr) for named in (mark[number] for number in range(len(mark)))}


def dictionary(entries: Mapping[str, object]) -> ir.Attribute:
    """The inverse of `entries_of`. It leaves out what is None."""

    def attribute(value: object) -> ir.Attribute:
        if isinstance(value, int):
            return ir.IntegerAttr.get(ir.IntegerType.get_signless(64), value)
        if isinstance(value, float):
            return ir.FloatAttr.get_f64(value)
        return ir.StringAttr.get(value) if isinstance(value, str) else value

    return ir.DictAttr.get({name: attribute(value) for name, value in entries.items() if value is not None})
