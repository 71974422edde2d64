"""Rules for your own ops and functions. These are the calls with which our own rules are written.

    extend.elementwise("@kepler", lambda d, m, e, out: (s := d / (1 - e * extend.cos(out)), s * extend.sin(out)))
    extend.check_rule("toy.cube", 1.5)

A name is that of an op, or `@f` for the calls of a function. `docs/custom-rules.md` is the manual.
"""

from enzyme_mlir.api.checking.rule import check_rule
from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.dialect import add_dialect
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import augment, describes, forward, inactive, lowers, reverse, unsupported
from enzyme_mlir.interfaces.terms import Term, cos, cosh, equal, exp, function, isnan, log, sign, sin, sinh, sqrt, where
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.rules.families import elementwise, linear, views

__all__ = [
    "Facts",
    "FirstSweep",
    "ForwardSweep",
    "ReverseSweep",
    "Symbols",
    "Term",
    "add_dialect",
    "augment",
    "check_rule",
    "cos",
    "cosh",
    "describes",
    "elementwise",
    "equal",
    "exp",
    "forward",
    "function",
    "inactive",
    "isnan",
    "linear",
    "log",
    "lowers",
    "reverse",
    "sign",
    "sin",
    "sinh",
    "sqrt",
    "unsupported",
    "views",
    "where",
]
