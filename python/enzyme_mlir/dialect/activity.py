"""What a request says about each argument and result of a function."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum

from mlir import ir


class Activity(Enum):
    """The `NONEED` kinds say that the caller has no use for the primal."""

    ACTIVE = "enzyme_active"
    DUP = "enzyme_dup"
    CONST = "enzyme_const"
    DUPNONEED = "enzyme_dupnoneed"
    ACTIVENONEED = "enzyme_activenoneed"
    CONSTNONEED = "enzyme_constnoneed"

    @property
    def is_active(self) -> bool:
        """Its adjoint is passed by value."""
        return self in (Activity.ACTIVE, Activity.ACTIVENONEED)

    @property
    def is_duplicated(self) -> bool:
        """A tangent or a shadow goes with it."""
        return self in (Activity.DUP, Activity.DUPNONEED)

    @property
    def is_constant(self) -> bool:
        """It has no derivative."""
        return self in (Activity.CONST, Activity.CONSTNONEED)

    @property
    def needs_primal(self) -> bool:
        """The caller uses the primal."""
        return self in (Activity.ACTIVE, Activity.DUP, Activity.CONST)

    @property
    def spelling(self) -> str:
        """The attribute as MLIR holds it: IRDL parameters cannot be bare keywords."""
        return f'#enzyme.activity<"{self.value}">'


BY_SPELLING = {activity.spelling: activity for activity in Activity}


def activities_in(array: ir.ArrayAttr) -> tuple[Activity, ...]:
    return tuple(BY_SPELLING[str(entry)] for entry in array)


def activity_array(activities: Iterable[Activity]) -> ir.ArrayAttr:
    return ir.ArrayAttr.get([ir.Attribute.parse(activity.spelling) for activity in activities])
