"""How Python passes arguments to a function on a GPU: in one array of 64-bit words.

a scalar        two words, of which it fills as much as it needs
an array        its address; for a result, what `cuda_give_back` takes; and a word for each size
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

from enzyme_mlir.backend.abi import ELEMENTS, Signature, Value

FRAME_SIGNATURE = Signature((Value(ELEMENTS["i64"], (None,)),), (), in_place=(0,), entry="enzyme.frame_entry")
"""That of the function which takes the frame."""
PROGRAM = "enzyme.program"
"""The symbol of the `Program` of `runtime/cuda.c`."""
PEAK_WORD = 4
"""Where that has its `peak_bytes`."""


@dataclass(frozen=True)
class Frame:
    """The first word of each parameter and result, and the number of words."""

    parameters: list[int]
    results: list[int]
    length: int

    @staticmethod
    def of(signature: Signature) -> Frame:
        widths = (2 + len(value.shape or ()) for value in (*signature.parameters, *signature.results))
        *starts, length = itertools.accumulate(widths, initial=0)
        return Frame(starts[: len(signature.parameters)], starts[len(signature.parameters) :], length)
