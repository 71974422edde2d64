"""Taking Python's containers apart, and building them again."""

import pickle
from dataclasses import dataclass
from typing import NamedTuple

import pytest

from enzyme_mlir.support.trees import Mismatch, flatten


class Pair(NamedTuple):
    left: float
    right: float


@dataclass(frozen=True, slots=True)
class Spring:
    stiffness: float
    label: str

    def __post_init__(self):
        assert self.stiffness > 0


TREE = {"w": [1.0, Pair(2.0, 3.0)], "spring": Spring(4.0, "k"), "nothing": None}


def test_leaves_and_paths():
    leaves, structure = flatten(TREE)
    assert leaves == [1, 2, 3, 4] and structure.rebuild(leaves) == TREE
    assert structure.paths("p") == ["p['w'][0]", "p['w'][1].left", "p['w'][1].right", "p['spring'].stiffness"]
    assert {structure} == {pickle.loads(pickle.dumps(structure)), flatten(TREE)[1]}
    assert structure.leaves_of(dict(reversed(TREE.items()))) == leaves


def test_a_dataclass_is_rebuilt_without_its_checks():
    assert flatten(Spring(4.0, "k"))[1].rebuild([-1.0]).stiffness == -1


def test_static_values_that_python_calls_equal_are_told_apart():
    assert len({flatten(each, is_static=lambda _: True)[1] for each in (1, 1.0, True, 0.0, -0.0, float("0"))}) == 5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"w": [1.0]}, "p['w'] must be a list of 2, not a list of 1"),
        ({"w": [1.0, 2.0]}, "p['w'][1] must be a Pair, not 2.0"),
        ({"spring": Spring(1.0, "j")}, "p['spring'].label must be 'k', not 'j'"),
        ({"b": 0}, "p has the unexpected key 'b'"),
    ],
)
def test_a_mismatch_says_where(change, message):
    with pytest.raises(Mismatch) as caught:
        flatten(TREE)[1].leaves_of(TREE | change)
    assert caught.value.describe("p") == message
