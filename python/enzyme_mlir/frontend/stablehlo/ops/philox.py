"""`rng_bit_generator`, with the bits that XLA gives on a CPU. JAX's default generator, Threefry, is plain StableHLO.

This is Philox 4x32-10, of Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
"""

from __future__ import annotations

import math

from mlir import ir

from enzyme_mlir.frontend.stablehlo import layout
from enzyme_mlir.frontend.stablehlo.arrays import Array, Cells, tabulated
from enzyme_mlir.frontend.stablehlo.graph import Op
from enzyme_mlir.frontend.stablehlo.indices import Number, static, value_of
from enzyme_mlir.frontend.stablehlo.lowering import lowers
from enzyme_mlir.frontend.stablehlo.ops.elementwise import result_shape
from enzyme_mlir.frontend.stablehlo.scalars import apply, bits_of, compare, convert, kind_of, number, type_of
from enzyme_mlir.ir import build

_WORD, _WIDE = "ui32", "ui64"
_MULTIPLIERS, _KEY_STEPS, _ROUNDS = (0xD2511F53, 0xCD9E8D57), (0x9E3779B9, 0xBB67AE85), 10


def _words(*wide: ir.Value) -> list[ir.Value]:
    return [
        convert(apply("shift_right_logical", _WIDE, each, shift), _WIDE, _WORD) for each in wide for shift in (0, 32)
    ]


def _advanced(low: ir.Value, high: ir.Value, count: ir.Value) -> tuple[ir.Value, ir.Value]:
    total = apply("add", _WIDE, low, count)
    return total, apply("add", _WIDE, high, convert(compare("LT", _WIDE, total, low), "i1", _WIDE))


def _scrambled(counter: list[ir.Value], key: list[ir.Value]) -> list[ir.Value]:
    for _ in range(_ROUNDS):
        mixed = []
        for half in (1, 0):
            high, low = (apply(name, _WORD, counter[2 * half], _MULTIPLIERS[half]) for name in ("mulhi", "multiply"))
            mixed += [apply("xor", _WORD, apply("xor", _WORD, high, counter[3 - 2 * half]), key[1 - half]), low]
        counter, key = mixed, [apply("add", _WORD, word, step) for word, step in zip(key, _KEY_STEPS, strict=True)]
    return counter


@lowers("rng_bit_generator")
def lower_random_bits(op: Op, state: Array) -> list[Array]:
    dtype, shape = str(op.results[1].dtype), static(result_shape(op.results[1], None))
    has_state = state.dtype == _WIDE and state.shape in ((2,), (3,))
    if op.word("rng_algorithm") == "THREE_FRY" or kind_of(dtype) not in "iu" or not has_state:
        raise op.refuse("is supported only for integers, with Philox and a state of two or three ui64")
    key, low = state.at(0), state.at(1)
    high, per_block = state.at(2) if state.shape == (3,) else key, 2 if bits_of(dtype) == 64 else 4
    blocks = -(-math.prod(shape) // per_block)

    def value_at(block: Number, lane: Number) -> ir.Value:
        count = build.cast_index(value_of(block), type_of(_WIDE))
        lanes = [convert(word, _WORD, dtype) for word in _scrambled(_words(*_advanced(low, high, count)), _words(key))]
        if per_block == 2:
            lanes = [apply("or", dtype, lanes[n], apply("shift_left", dtype, lanes[n + 1], 32)) for n in (0, 2)]
        chosen = lanes[0]
        for n in range(1, per_block):
            chosen = build.select(build.compare("eq", value_of(lane), n), lanes[n], chosen)
        return chosen

    bits = layout.reshaped(tabulated([blocks, per_block], dtype, value_at).settled(), [blocks * per_block])
    after = [key, *_advanced(low, high, number(_WIDE, blocks))][: static(state.shape)[0]]
    return [Cells(state.shape, _WIDE, after), layout.reshaped(layout.sliced(bits, [0], [math.prod(shape)]), shape)]
