"""Fused programs pass over memory less often, and give the results of MLIR's plain lowering.

`FUSION_SEEDS=0:100 pytest test/backend/test_fusion.py` tries more random programs.
"""

import os
from random import Random

import numpy as np
import pytest
from mlir import ir

import enzyme_mlir as em
from enzyme_mlir import dialect
from enzyme_mlir.backend.fusion.steps import fuse
from enzyme_mlir.backend.lowering import structured
from enzyme_mlir.backend.settings import Settings
from enzyme_mlir.ir.passes.pipelines import run_passes

SEEDS = range(*map(int, os.environ.get("FUSION_SEEDS", "0:4").split(":")))
SIZES = {"i": 3, "j": 4, "k": 5}


class Program:
    """A function of tensors. Each is a name and its axes, as letters; `sizes` has a number or `?` for each letter."""

    def __init__(self, sizes, *arguments):
        self.sizes, self.lines = sizes, ["%zero = arith.constant 0.0 : f64"]
        self.arguments = [(f"%x{number}", axes) for number, axes in enumerate(arguments)]

    def type_of(self, axes):
        return f"tensor<{''.join(f'{self.sizes[axis]}x' for axis in axes)}f64>"

    def let(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def size(self, axis):
        name, axes = next(each for each in self.arguments if axis in each[1])
        return self.let(
            f"tensor.dim {name}, {self.let(f'arith.constant {axes.index(axis)} : index')} : {self.type_of(axes)}"
        )

    def zeros(self, axes):
        type_, sizes = self.type_of(axes), [self.size(axis) for axis in axes if self.sizes[axis] == "?"]
        blank = self.let(f"tensor.empty({', '.join(sizes)}) : {type_}")
        return self.let(f"linalg.fill ins(%zero : f64) outs({blank} : {type_}) -> {type_}"), axes

    def op(self, name, inputs, axes, onto=None):
        """Apply `name` to the inputs, or copy the one input, and sum over the axes that the result lacks."""
        operands = [*inputs, onto or self.zeros(axes)]
        loops = sorted({axis for _, its_axes in operands for axis in its_axes})
        maps = [f"affine_map<({', '.join(loops)}) -> ({', '.join(its_axes)})>" for _, its_axes in operands]
        kinds = ['"parallel"' if loop in axes else '"reduction"' for loop in loops]
        elements = [f"%e{number}" for number in range(len(inputs))]
        body, last = ([f"%t = {name} {', '.join(elements)} : f64"], "%t") if name else ([], "%e0")
        if len(axes) < len(loops):
            body, last = [*body, f"%s = arith.addf %old, {last} : f64"], "%s"
        names, types = zip(*((each, self.type_of(its_axes)) for each, its_axes in operands), strict=True)
        text = f"""linalg.generic {{indexing_maps = [{", ".join(maps)}], iterator_types = [{", ".join(kinds)}]}}
            ins({", ".join(names[:-1])} : {", ".join(types[:-1])}) outs({names[-1]} : {types[-1]}) {{
            ^bb0({"".join(f"{each}: f64, " for each in elements)}%old: f64): {" ".join(body)} linalg.yield {last} : f64
            }} -> {types[-1]}"""
        return self.let(text), axes

    def returning(self, *results):
        parameters = ", ".join(f"{name}: {self.type_of(axes)}" for name, axes in self.arguments)
        names, types = ", ".join(name for name, _ in results), ", ".join(self.type_of(axes) for _, axes in results)
        return "\n".join([f"func.func @f({parameters}) -> ({types}) {{", *self.lines, f"return {names} : {types} }}"])


def passes_in(text):
    """The ops that are left, other than fills."""
    with dialect.new_context(), ir.Location.unknown():
        module = ir.Module.parse(text)
        structured.generalise(module.operation)
        run_passes(module.operation, "canonicalize,cse")
        fuse(module.operation, Settings())
        return sum(structured.filler_of(op) is None for op in structured.generics(module.operation))


def test_transposes_become_part_of_products():
    program = Program(SIZES, "ik", "jk")
    x, w = program.arguments
    transposed = program.op(None, [w], "kj")
    once = program.op("arith.mulf", [x, transposed], "ij")
    twice = program.op("arith.mulf", [x, transposed], "ij", onto=once)
    assert passes_in(program.returning(program.op(None, [twice], "ji"))) == 2


def test_a_broadcast_weight_and_its_gradient_are_never_stored_for_each_batch():
    program = Program(SIZES | {"b": "?"}, "bik", "kj")
    x, w = program.arguments
    copies = program.op(None, [w], "bkj")
    y = program.op("arith.mulf", [x, copies], "bij")
    dx, dw = (
        program.op("arith.mulf", [y, copies], "bik"),
        program.op(None, [program.op("arith.mulf", [x, y], "bkj")], "jk"),
    )
    assert passes_in(text := program.returning(dx, dw)) == 3
    arguments = [np.random.default_rng(0).integers(-3, 4, shape) * 1.0 for shape in [(2, 3, 5), (5, 4)]]
    assert all(map(np.array_equal, *(em.parse(text, tuned=on).function("f")(*arguments) for on in (True, False))))


def test_maps_and_sums_share_loops_until_one_needs_a_whole_sum():
    program = Program(SIZES, "ij", "j")
    x, bias = program.arguments
    powers = program.op("math.exp", [program.op("arith.addf", [x, bias], "ij")], "ij")
    rows, columns = program.op(None, [powers], "i"), program.op("math.sin", [x], "j")
    assert passes_in(program.returning(powers, rows, columns)) == 1
    assert passes_in(program.returning(program.op("arith.divf", [powers, rows], "ij"), columns)) == 2


def test_a_cheap_result_is_not_stored():
    program = Program(SIZES, "ij", "j")
    shifted = program.op("arith.addf", program.arguments, "ij")
    scaled = program.op("arith.divf", [shifted, program.op(None, [shifted], "i")], "ij")
    arguments = np.ones((3, 4)), np.ones(4)
    assert passes_in(text := program.returning(scaled)) == 2
    assert np.array_equal(em.parse(text).function("f")(*arguments), np.full((3, 4), 0.25))


def test_an_update_is_not_repeated_by_a_reader_behind_a_transpose():
    text = """
      #cells = affine_map<(i, j) -> (i, j)>
      !square = tensor<2x2xf64>
      func.func @f(%x: !square, %y: !square, %out: tensor<3x2x2xf64>) -> tensor<3x2x2xf64> {
        %sum = linalg.generic {indexing_maps = [#cells, #cells], iterator_types = ["parallel", "parallel"]}
            ins(%x : !square) outs(%y : !square) {
          ^bb0(%term: f64, %old: f64):
            %new = arith.addf %old, %term : f64
            linalg.yield %new : f64
        } -> !square
        %turned = linalg.transpose ins(%sum : !square) outs(%x : !square) permutation = [1, 0]
        %r = linalg.broadcast ins(%turned : !square) outs(%out : tensor<3x2x2xf64>) dimensions = [0]
        return %r : tensor<3x2x2xf64>
      }"""
    assert np.all(em.parse(text).function("f")(np.ones((2, 2)), np.ones((2, 2)), np.zeros((3, 2, 2))) == 2)


def random_program(random, sizes):
    program = Program(sizes, "ij", "ij", "jk", "kj", "j")
    values = list(program.arguments)
    for _ in range(10):
        inputs = [random.choice(values[-4:]), random.choice(values)][: random.choice([1, 2, 2])]
        names = [None, "math.sin", "arith.negf"] if len(inputs) == 1 else ["arith.addf", "arith.mulf", "arith.subf"]
        axes = sorted({axis for _, its_axes in inputs for axis in its_axes})
        if len(axes) > random.choice([0, 2, 2]) and len(axes) > 1:
            axes.remove(random.choice(axes))
        axes = "".join(axes[:: random.choice([1, 1, 1, -1])])
        onto = random.choice([None, None, *(each for each in values if each[1] == axes)])
        values.append(program.op(random.choice(names), inputs, axes, onto))
    return program, program.returning(values[-1], *random.sample(values[5:-1], 2))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_programs(seed):
    random, numbers = Random(seed), np.random.default_rng(seed)
    sizes = {axis: random.choice([1, 6, 17, 17]) for axis in "ijk"}
    program, text = random_program(random, {axis: random.choice([size, size, "?"]) for axis, size in sizes.items()})
    arguments = [numbers.uniform(-0.5, 0.5, [sizes[axis] for axis in axes]) for _, axes in program.arguments]
    outcomes = []
    for tuned in (True, False):
        results, pullback = em.parse(text, tuned=tuned).vjp("f", wrt=(0, 1, 2, 3, 4))(*arguments)
        outcomes.append([*results, *pullback(*map(np.cos, results))])
    for found, expected in zip(*outcomes, strict=True):
        assert np.allclose(found, expected, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("rows", ["6", "?"])
def test_a_collapsed_buffer_keeps_its_cells_in_order(rows):
    function = em.parse(f"""
      func.func @f(%x: memref<{rows}x7x9xf64>, %y: memref<{rows}x63xf64>) {{
        %flat = memref.collapse_shape %x [[0], [1, 2]] : memref<{rows}x7x9xf64> into memref<{rows}x63xf64>
        linalg.add ins(%flat, %flat : memref<{rows}x63xf64>, memref<{rows}x63xf64>) outs(%y : memref<{rows}x63xf64>)
        return
      }}""").function("f")
    x, y = np.arange(6 * 63.0).reshape(6, 7, 9), np.zeros((6, 63))
    function(x, y)
    assert np.array_equal(y.ravel(), 2 * x.ravel())
