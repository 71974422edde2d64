"""Every op of our dialects. Registration, builders, verifier, reader and printer all work from this table.

A `syntax` is what follows the op's name, written like one of MLIR's assembly formats in the words of `syntax.py`.
An op without one has only the generic form.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

from enzyme_mlir.dialect.algebra import ALGEBRA, ROUTINES

MANY = None
"""Any number of operands or results, of any types."""


class Kind(Enum):
    """What an attribute must hold; the value says so in a message."""

    ACTIVITIES = "an array of #enzyme.activity"
    ADDRESSES = "an array of arrays of #impulse.symbol"
    AFFINE_MAP = "an affine map"
    BOOLEAN = "true or false"
    CHOICE = "an #impulse.symbol"
    FAST_MATH = "an #arith.fastmath"
    FUNCTION_TYPE = "a function type"
    INTEGER = "an integer"
    SHAPE = "an array<i64: ...> of sizes that are not negative"
    STRING = "a string in UTF-8"
    SYMBOL = "a symbol such as @f, in UTF-8"


@dataclass(frozen=True)
class Definition:
    operands: int | None
    results: int | None
    syntax: str = ""
    required: Mapping[str, Kind] = field(default_factory=dict)
    optional: Mapping[str, Kind] = field(default_factory=dict)
    regions: int = 0

    @property
    def attributes(self) -> dict[str, Kind]:
        return {**self.required, **self.optional}

    @property
    def is_plain(self) -> bool:
        """MLIR reads and prints the op just as users write it."""
        return not (self.syntax or self.required or self.optional or MANY in (self.operands, self.results))


_CALL = " callee(operands) attributes : signature"
_BODY = "(operands) region attributes : signature"
_HALF = " function"
_ATOMIC = " kind operand, operand{} ordering fastmath attributes : unindexed-signature"

_FN = {"fn": Kind.SYMBOL}
_ACTIVITIES = {"activity": Kind.ACTIVITIES, "ret_activity": Kind.ACTIVITIES}
_FORWARD = {"width": Kind.INTEGER, "strong_zero": Kind.BOOLEAN}
_REVERSE = _FORWARD | {"atomic_add": Kind.BOOLEAN}
_OUTLINED_AS = {"fn": Kind.STRING}
_TYPED = {"function_type": Kind.FUNCTION_TYPE}
_SIZES = {"static_sizes": Kind.SHAPE}
_UPDATE = {"kind": Kind.INTEGER, "ordering": Kind.INTEGER}
_UPDATE_HINTS = {"alignment": Kind.INTEGER, "fastmath": Kind.FAST_MATH}
_SELECTION = {"selection": Kind.ADDRESSES}
_NAMED = {"name": Kind.STRING}

OPS = {
    # Requests for a derivative, or for a batched function.
    "enzyme.fwddiff": Definition(MANY, MANY, _CALL, _FN | _ACTIVITIES, _FORWARD),
    "enzyme.autodiff": Definition(MANY, MANY, _CALL, _FN | _ACTIVITIES, _REVERSE),
    "enzyme.jacobian": Definition(MANY, MANY, _CALL, _FN | _ACTIVITIES, _FORWARD | {"mode": Kind.STRING}),
    "enzyme.batch": Definition(MANY, MANY, _CALL, _FN | {"batch_shape": Kind.SHAPE}),
    "enzyme.fwddiff_region": Definition(MANY, MANY, _BODY, _ACTIVITIES, _FORWARD | _OUTLINED_AS, regions=1),
    "enzyme.autodiff_region": Definition(MANY, MANY, _BODY, _ACTIVITIES, _REVERSE | _OUTLINED_AS, regions=1),
    "enzyme.yield": Definition(MANY, 0, " dictionary typed-operands"),
    "enzyme.ignore_derivatives": Definition(1, 1, " operand dictionary : conversion"),
    "enzyme.refuse_derivatives": Definition(1, 1, " operand dictionary : conversion", {"reason": Kind.STRING}),
    "enzyme.with_slope": Definition(3, 1, "(operands) dictionary : signature"),
    # The two sweeps apart.
    "enzyme.autodiff_split_mode.primal": Definition(MANY, MANY, _CALL, _FN | _ACTIVITIES, _REVERSE),
    "enzyme.autodiff_split_mode.reverse": Definition(MANY, MANY, _CALL, _FN | _ACTIVITIES, _REVERSE),
    "enzyme.custom_reverse_rule": Definition(
        0, 0, " name region keyword-dictionary", {"sym_name": Kind.STRING} | _ACTIVITIES | _TYPED, _FORWARD, regions=1
    ),
    "enzyme.custom_reverse_rule.augmented_primal": Definition(0, 0, _HALF, _TYPED, regions=1),
    "enzyme.custom_reverse_rule.reverse": Definition(0, 0, _HALF, _TYPED, regions=1),
    # Slots and stacks.
    "enzyme.init": Definition(0, 1),
    "enzyme.get": Definition(1, 1),
    "enzyme.set": Definition(2, 0),
    "enzyme.push": Definition(2, 0),
    "enzyme.pop": Definition(1, 1),
    "enzyme.release": Definition(1, 0),
    "enzyme.meter": Definition(2, 1, optional={"reading": Kind.STRING}),
    "enzyme.placeholder": Definition(0, 1),
    # Lanes.
    "enzyme.broadcast": Definition(1, 1, required={"shape": Kind.SHAPE}),
    "enzyme.concat": Definition(MANY, 1, "(operands) dictionary : signature"),
    "enzyme.extract": Definition(1, 1, " operand[index] dictionary : signature", {"index": Kind.INTEGER}),
    # Memory. The operands of a load are the buffer, one index per dimension, then the dynamic sizes.
    "enzyme.load": Definition(MANY, 1, " operand[indices] ([sizes]) dictionary : loaded-type", _SIZES),
    "enzyme.store": Definition(MANY, 0, " operand, operand[indices] ([sizes]) dictionary : stored-type", _SIZES),
    "enzyme.fill_zero": Definition(1, 0, " operand dictionary : operand-type"),
    "enzyme.atomic_rmw": Definition(MANY, 1, _ATOMIC.format("[operands]"), _UPDATE, _UPDATE_HINTS),
    "enzyme.affine_atomic_rmw": Definition(
        MANY, 1, _ATOMIC.format(", (map) [operands]"), _UPDATE | {"map": Kind.AFFINE_MAP}, _UPDATE_HINTS
    ),
    # Others.
    "enzyme.binomial_progress": Definition(2, 1, " operand, operand dictionary : common-type"),
    "enzyme.dump": Definition(1, 1, " operand attributes : signature", {"label": Kind.STRING}),
    # Probabilistic programs. The last operand of `generate` is the tensor that it is given.
    "impulse.sample": Definition(MANY, MANY, _CALL, _FN, {"logpdf": Kind.SYMBOL, "symbol": Kind.CHOICE} | _NAMED),
    "impulse.simulate": Definition(MANY, MANY, _CALL, _FN | _SELECTION, _NAMED),
    "impulse.generate": Definition(
        MANY,
        MANY,
        " callee(leading-operands) given operand attributes : signature",
        _FN | _SELECTION | {"constrained_addresses": Kind.ADDRESSES},
        _NAMED,
    ),
}
"""The definition of each of our ops, by name."""

for _name, _function in ALGEBRA.items():
    _optional = dict.fromkeys(_function.flags.split(), Kind.BOOLEAN)
    _optional |= {"failure": Kind.STRING} if _name in ROUTINES else {}
    _takes, _gives = _function.forms[0]
    OPS[_name] = Definition(len(_takes), len(_gives), "(operands) dictionary : signature", optional=_optional)

ATOMIC_KINDS = (
    *("addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu"),
    *("minimumf", "minnumf", "mins", "minu", "mulf", "muli", "ori", "xori"),
)
"""In the order of `arith.AtomicRMWKind`: the attribute `kind` is a position here, as on `memref.atomic_rmw`."""

ORDERINGS = {"not_atomic": 0, "unordered": 1, "monotonic": 2, "acquire": 4, "release": 5, "acq_rel": 6, "seq_cst": 7}
"""The orderings of an atomic op, with the numbers that LLVM gives them."""
