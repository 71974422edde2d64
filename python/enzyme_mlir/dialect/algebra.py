"""The ops of dense linear algebra: the shapes that each takes and gives, and the check of its types.

A form such as `nn,nk->nk` has one word for each operand and result, and one letter for each axis. `r` is the smaller of
`m` and `n`. A word without letters is a scalar, `#` marks integers, and `~` complex numbers.
The ops that programs use also take *stacks*: every operand and result then has the same further axes in front.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from string import digits

from mlir import ir

from enzyme_mlir.ir.build import DYNAMIC


@dataclass(frozen=True)
class Function:
    """The forms of an op, and the names of its boolean attributes."""

    spelling: str
    flags: str = ""
    may_be_complex: bool = False
    """Whether each form holds with complex numbers throughout, too."""

    @property
    def forms(self) -> list[tuple[list[str], list[str]]]:
        """The words of the operands and of the results, for each form."""
        halves = (form.split("->") for form in self.spelling.split())
        return [(operands.split(","), results.split(",")) for operands, results in halves]


_SYSTEM = "nn,nk->nk nn,n->n"

FUNCTIONS = {
    "enzyme.solve": Function(_SYSTEM, "quiet", may_be_complex=True),
    "enzyme.triangular_solve": Function(_SYSTEM, "upper transposed unit_diagonal quiet", may_be_complex=True),
    "enzyme.inverse": Function("nn->nn", may_be_complex=True),
    "enzyme.det": Function("nn->"),
    "enzyme.slogdet": Function("nn->,"),
    "enzyme.lu": Function("mn->mn,#m"),
    "enzyme.cholesky": Function("nn->nn", "quiet", may_be_complex=True),
    "enzyme.qr": Function("mn->mr,rn"),
    "enzyme.eigh": Function("nn->n,nn", "quiet"),
    "enzyme.svd": Function("mn->mr,r,rn", "quiet"),
    "enzyme.fft": Function("~n->~n ~mn->~mn", "inverse"),
}
"""What programs are written with. A `quiet` op gives NaNs or infinities where it would otherwise stop."""

_TRIANGULAR = Function("nn,mk->mk", "upper transposed unit_diagonal on_right")

ROUTINES = {
    "enzyme.routine.gemm": Function("ab,cd->ef", "first_transposed second_transposed"),
    "enzyme.routine.trsm": _TRIANGULAR,
    "enzyme.routine.trmm": _TRIANGULAR,
    "enzyme.routine.laswp": Function("mk,#n->mk", "transposed"),
    "enzyme.routine.getrf": Function("mn->mn,#r"),
    "enzyme.routine.getrs": Function("nn,nk,nn,#n->nk", "transposed"),
    "enzyme.routine.potrf": Function("nn->nn", "quiet"),
    "enzyme.routine.potrs": Function("nn,nk,nn->nk", "transposed"),
    "enzyme.routine.geqrf": Function("mn->mr,rn"),
    "enzyme.routine.syev": Function("nn->n,nn", "upper iterates quiet"),
    "enzyme.routine.gesvd": Function("mn->mr,r,rn", "iterates quiet"),
    "enzyme.routine.quotient": Function("mn,mn->mn n,n->n"),
}
"""What those are made of, and what has rules. No extent is static. With a `failure`, one may stop with that message."""

ALGEBRA = FUNCTIONS | ROUTINES

FAILURE = "algebra"
"""The kind of failure with which an op stops, if its matrix has no such result."""
LAPACK = "enzyme.lapack."
"""Lowered routines call symbols that start like this. The back end defines them."""
FFT = "enzyme.transform."
"""With `f32` or `f64`, the symbol of `(input, output, rows, length, sign)`. It does not scale, and needs some cells."""


def axes_of(word: str) -> str:
    """The letters of a word."""
    return word.lstrip("#~")


def type_of(word: str, real: ir.Type) -> ir.Type:
    """The type that a word stands for, with no static extent."""
    element = {"#": ir.IntegerType.get_signless(64), "~": ir.ComplexType.get(real)}.get(word[:1], real)
    return ir.RankedTensorType.get([DYNAMIC] * len(axes_of(word)), element) if word else real


def stack_depth(name: str, first: ir.Type) -> int:
    """How many axes an op's first operand has in front of those of its matrix."""
    return max(first.rank - 2, 0) if name in FUNCTIONS and isinstance(first, ir.RankedTensorType) else 0


def form_for(name: str, operands: Sequence[ir.Type]) -> tuple[list[str], list[str]] | None:
    """The form of an op whose operands are like these. The axes of a stack get digits for letters."""
    if not all(isinstance(each, ir.RankedTensorType) for each in operands):
        return None
    stack = digits[: stack_depth(name, operands[0])]
    mark = "~" * (ALGEBRA[name].may_be_complex and isinstance(operands[0].element_type, ir.ComplexType))

    def widened(words: list[str]) -> list[str]:
        return [mark + word.removesuffix(axes_of(word)) + stack + axes_of(word) for word in words]

    forms = ((widened(takes), widened(gives)) for takes, gives in ALGEBRA[name].forms)
    ranks = [each.rank for each in operands]
    return next((form for form in forms if [len(axes_of(word)) for word in form[0]] == ranks), None)


def real_of(tensor: ir.Type) -> ir.Type:
    """The type of a tensor's elements, or of their parts if they are complex."""
    element = tensor.element_type
    return element.element_type if isinstance(element, ir.ComplexType) else element


def complaint_about(op: ir.Operation) -> str | None:
    """What is wrong with the types of one of these ops, if anything is."""
    operands, results = ([each.type for each in values] for values in (op.operands, op.results))
    form = form_for(op.name, operands)
    if form and str(real := real_of(operands[0])) in ("f32", "f64"):
        pairs = list(zip([*form[0], *form[1]], [*operands, *results], strict=True))
        is_exact = op.name in ROUTINES
        if all(type_of(word, real) == (each if is_exact else relaxed(each)) for word, each in pairs) and _agree(pairs):
            return None
    forms = " or ".join(f"({_spelt(takes)}) -> ({_spelt(gives)})" for takes, gives in ALGEBRA[op.name].forms)
    legend = ", and r is the smaller of m and n" * ("r" in ALGEBRA[op.name].spelling)
    legend += "; every extent must be written as ?" * (op.name in ROUTINES)
    legend += "; for a stack, put the same axes in front of all" * (op.name in FUNCTIONS)
    elements = "f32, f64 or a complex of those" if ALGEBRA[op.name].may_be_complex else "f32 or f64"
    return f"must have the type {forms}, where T is {elements}{legend}"


def relaxed(type_: ir.Type) -> ir.Type:
    """The same type with no static extent."""
    if not isinstance(type_, ir.RankedTensorType):
        return type_
    return ir.RankedTensorType.get([DYNAMIC] * type_.rank, type_.element_type, type_.encoding)


def _agree(pairs: list[tuple[str, ir.Type]]) -> bool:
    known: dict[str, int] = {}
    axes = [axis for word, type_ in pairs if word for axis in zip(axes_of(word), type_.shape, strict=True)]
    if any(known.setdefault(letter, extent) != extent for letter, extent in axes if extent != DYNAMIC):
        return False
    return not known.keys() >= {*"mnr"} or known["r"] == min(known["m"], known["n"])


def _spelt(words: list[str]) -> str:
    def spelt(word: str) -> str:
        element = {"#": "i64", "~": "complex<T>"}.get(word[:1], "T")
        return f"tensor<{' x '.join([*axes_of(word), element])}>" if word else "T"

    return ", ".join(map(spelt, words))
