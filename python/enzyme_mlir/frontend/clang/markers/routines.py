"""The calls with which `blas.c` and `lapack.c` reach the routines of `rules/algebra/`, and the FFT on memory.

The name of such a callee spells the precision, the routine and its flags. It takes the operands and then the results. A
matrix is its address, its two extents and its two strides, and a vector its address and its length.

    enzyme.on_memory.double.trsm.unit_diagonal(t, b, x)    ->    x[...] = trsm(tensor of t, tensor of b)

Two more flags are for the results: `values` keeps only the vector, and `lower` writes only that triangle.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import nullcontext

from mlir import ir

from enzyme_mlir.dialect import algebra
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.rules.algebra.fourier import transform
from enzyme_mlir.rules.algebra.matrices import apply, routine

PREFIX = "enzyme.on_memory."

_REALS = {"double": "f64", "float": "f32"}
_REFUSALS = {
    "job": "only the first min(m, n) singular vectors have a derivative: ask for those with the job 'S'",
    "reflector": "cannot differentiate this 'geqrf': a column is zero below the diagonal, where its results jump",
}


class _Array:
    """A matrix or a vector in memory. Making one takes its arguments."""

    def __init__(self, word: str, real: ir.Type, arguments: Iterator[ir.Value]) -> None:
        self.type, self._start = algebra.type_of(word, real), next(arguments)
        self._extents = [build.cast_index(next(arguments), ir.IndexType.get()) for _ in range(self.type.rank)]
        self._strides = [next(arguments), next(arguments)] if self.type.rank == 2 else [1]

    def _address(self, at: Sequence[ir.Value]) -> ir.Value:
        address = self._start
        for counter, stride in zip(at, self._strides, strict=True):
            steps = build.integer("muli", build.cast_index(counter, llvm.integer()), stride)
            address = llvm.address(address, self.type.element_type, steps)
        return address

    def read(self) -> ir.Value:
        def step(at: list[ir.Value], tensors: list[ir.Value]) -> list[ir.Value]:
            return [build.insert(llvm.load(self._address(at), self.type.element_type), tensors[0], at)]

        return build.fold_nest(self._extents, [build.value("tensor.empty", self._extents, self.type)], step)[0]

    def write(self, tensor: ir.Value, *, only_lower: bool) -> None:
        with (
            build.loop_nest(self._extents) as at,
            build.when(build.compare("uge", *at)) if only_lower else nullcontext(),
        ):
            llvm.store(build.extract(tensor, at), self._address(at))


def call_routine(name: str, operands: Sequence[ir.Value]) -> None:
    """Build what a call of a function with the `PREFIX` does."""
    spelling, which, *flags = name.removeprefix(PREFIX).split(".")
    if spelling == "refuse":
        build.require(build.constant(llvm.integer(1), 0), _REFUSALS[which])
        return
    real, arguments = ir.Type.parse(_REALS[spelling]), iter(operands)
    function = algebra.ROUTINES[f"enzyme.routine.{which}"]
    takes, gives = function.forms[0]
    inputs = [_Array(word, real, arguments).read() for word in takes]
    results = routine(which, *inputs, failure=None, **{flag: flag in flags for flag in function.flags.split()})
    for word, result in zip(gives, results, strict=True):
        if "values" not in flags or len(word) == 1:
            _Array(word, real, arguments).write(result, only_lower="lower" in flags)


def fourier_transform(real: ir.Type, rows: ir.Value, length: ir.Value, sign: ir.Value, *arrays: ir.Value) -> None:
    """Transform each row of one array into another, with FFTW's signs. Conjugating both reverses the direction."""
    type_, (source, target) = algebra.type_of("~mn", real), arrays
    extents = [build.cast_index(build.integer("maxsi", each, 0), ir.IndexType.get()) for each in (rows, length)]
    flip = build.select(build.compare("sgt", sign, 0), build.constant(real, -1), build.constant(real, 1))

    def addresses(start: ir.Value, at: Sequence[ir.Value]) -> list[ir.Value]:
        row, column = (build.cast_index(each, llvm.integer()) for each in at)
        first = build.integer("muli", build.integer("addi", build.integer("muli", row, length), column), 2)
        return [llvm.address(start, real, build.integer("addi", first, part)) for part in (0, 1)]

    def read(at: list[ir.Value], tensors: list[ir.Value]) -> list[ir.Value]:
        re, im = (llvm.load(each, real) for each in addresses(source, at))
        cell = build.value("complex.create", [re, apply("arith.mulf", im, flip)], type_.element_type)
        return [build.insert(cell, tensors[0], at)]

    result = transform(*build.fold_nest(extents, [build.value("tensor.empty", extents, type_)], read), inverse=False)
    with build.loop_nest(extents) as at:
        re, im = (build.value(part, [build.extract(result, at)], real) for part in ("complex.re", "complex.im"))
        for part, address in zip((re, apply("arith.mulf", im, flip)), addresses(target, at), strict=True):
            llvm.store(part, address)
