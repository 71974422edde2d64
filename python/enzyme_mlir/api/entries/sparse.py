"""The entries of a sparse Jacobian or Hessian. `sparse/` does the work, on a wrapper from buffers to new buffers."""

from __future__ import annotations

from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.api.entries import values
from enzyme_mlir.api.entries.jacobians import as_tensor, refuse_complex
from enzyme_mlir.api.entries.primal import Primal, define, mark_distinct
from enzyme_mlir.api.entries.transformations import Derivative, Gradient, VariedOutputs
from enzyme_mlir.api.entries.values import Tree, is_buffer
from enzyme_mlir.ir import marks
from enzyme_mlir.sparse.matrices import Matrix
from enzyme_mlir.sparse.plans import Mode, Plan, words_type
from enzyme_mlir.sparse.products import Function
from enzyme_mlir.support.errors import InputError


def _as_buffer(value: ir.Value) -> ir.Value:
    return value if is_buffer(value.type) else values.duplicate(value)


def _as_type(buffer: ir.Value, type_: ir.Type) -> ir.Value:
    """The reverse of `_as_buffer`."""
    return (
        buffer
        if is_buffer(type_)
        else as_tensor(buffer)
        if isinstance(type_, ir.ShapedType)
        else values.cell(buffer, [])
    )


@dataclass(frozen=True)
class SparseMatrix(Derivative):
    """The whole matrix in one call, as it is exported: its entries, their columns, and the start of each row."""

    allows_overlap = False
    returns_indices = True
    mode: Mode

    @property
    def label(self) -> str:  # type: ignore[override]
        return "sparse_hessian" if self.mode is Mode.SYMMETRIC else "sparse_jacobian"

    def emit(self, primal: Primal, arguments: list[ir.Value]) -> Tree:
        wrt, given = self.positions(primal), arguments[: len(primal.inputs)]
        refuse_complex(primal, wrt)
        if primal.footprint.varies:
            raise InputError(
                primal.function.location,
                f"a sparse matrix takes several runs of '{primal.name}', which may give other results each time:"
                " it changes a global variable, or calls a function that we cannot see",
                hint="pass that variable as an argument, or declare that function __attribute__((const)) in C"
                " or llvm.readnone in MLIR",
            )
        operands = [_as_buffer(each) if position in wrt else each for position, each in enumerate(given)]
        function = Function(primal.symbols, self._wrapper(primal, operands), wrt, primal.strong_zero)
        results = self.results(Matrix(function, operands, self.mode, lambda: primal.check(given)), arguments[-1])
        values.release([operand for operand, own in zip(operands, given, strict=True) if operand != own])
        return results

    def results(self, matrix: Matrix, last_argument: ir.Value) -> Tree:
        return tuple(matrix.evaluated_with_kept_plan())

    def _wrapper(self, primal: Primal, operands: list[ir.Value]) -> ir.Operation:
        inner = Gradient(self.wrt) if self.mode is Mode.SYMMETRIC else VariedOutputs()

        def body(parameters: list[ir.Value]) -> Tree:
            pairs = enumerate(zip(parameters, primal.inputs, strict=True))
            own = [_as_type(each, type_) if i in self.positions(primal) else each for i, (each, type_) in pairs]
            return tuple(map(_as_buffer, values.leaves(inner.emit(primal, own))))

        function, _ = define(primal.symbols, f"{primal.name}_on_buffers", [each.type for each in operands], body)
        mark_distinct(function)
        marks.USERS_NAME.put(function, ir.StringAttr.get(primal.name))
        return function


@dataclass(frozen=True)
class _WithPlan(SparseMatrix):
    """Python keeps the plan, and passes it last. So it can compile the evaluation for the widths that a plan has."""

    def extras(self, primal: Primal) -> tuple[list[str], list[ir.Type]]:
        return ["plan"], [words_type()]


@dataclass(frozen=True)
class Planning(_WithPlan):
    """Gives a new plan, or an empty array if the old one serves."""

    def checked(self, primal: Primal, arguments: list[ir.Value]) -> Tree:
        """The arguments are checked only if the function has to run."""
        return self.emit(primal, arguments)

    def results(self, matrix: Matrix, last_argument: ir.Value) -> Tree:
        return matrix.replanned(Plan(last_argument))


@dataclass(frozen=True)
class Evaluation(_WithPlan):
    """Gives the matrix, the number of rows for each output, and the number of columns for each input."""

    forward_width: int
    reverse_width: int

    def results(self, matrix: Matrix, last_argument: ir.Value) -> Tree:
        plan = Plan(last_argument)
        compressed = matrix.evaluated(plan, self.forward_width, self.reverse_width)
        return tuple(compressed), tuple(matrix.outputs(plan).counts()), tuple(matrix.inputs.counts())
