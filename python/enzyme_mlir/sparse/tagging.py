"""Makes each traced function carry tags, and with it private copies of all that it calls.

The function is a derivative in forward mode, so its primals are never tags and are computed as ever. We need not know
which floats are tangents: any op that makes a float of floats gives the union of its operands' tags, if they have any.

    z = x * y             z' = x * y;   t = join(x, y);   z = t is a NaN ? t : z'
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence

from mlir import ir
from mlir.dialects import arith

from enzyme_mlir import libc
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.callgraph import callees_first
from enzyme_mlir.ir.cloning import clone, clone_body, replace
from enzyme_mlir.ir.fastmath import fast_math
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.queries import is_pure
from enzyme_mlir.ir.symbols import Symbols, has_body, name_of
from enzyme_mlir.ir.traversal import body_of, constant_of, defining_op, find, ops_in, users_of, walk
from enzyme_mlir.ir.views import root_of
from enzyme_mlir.sparse import runtime
from enzyme_mlir.sparse.plans import element_of, sizes_of
from enzyme_mlir.sparse.products import convert
from enzyme_mlir.sparse.steering import is_computation, is_real, steering_ops, steers, unseen_callee
from enzyme_mlir.support.errors import DifferentiationError

_MOVES = (
    *("arith.negf", "arith.extf", "arith.truncf", "arith.bitcast", "llvm.fneg", "llvm.bitcast", "llvm.freeze"),
    *("llvm.extractelement", "llvm.insertelement", "llvm.shufflevector", "builtin.", "vector.broadcast"),
    *("vector.extract", "vector.insert", "vector.shape_cast", "vector.shuffle", "vector.transpose", "vector.bitcast"),
    *("vector.from_elements", "vector.to_elements", "vector.interleave", "vector.deinterleave"),
)
"""These keep a NaN's payload, or its first bits."""
_LANE_BY_LANE = ("arith.", "math.", "vector.fma", "llvm.f", "llvm.select", "llvm.intr.fm")
_ADDRESSES = ("llvm.inttoptr", "arith.index_cast", "memref.extract_aligned_pointer_as_index")
_ATOMICS = ("memref.atomic_rmw", "llvm.atomicrmw")
_DENSE_HINT = "use the dense matrix, or its products: jvp, vjp or hvp"


def _starts(module: ir.Operation) -> list[ir.Operation]:
    """The first call in each traced function."""
    name = runtime.PREFIX + runtime.START_BATCH
    calls = [] if Symbols(module).find(name) is None else find(module, "func.call")
    return [call for call in calls if llvm.callee_of(call) == name]


def _direct_calls(function: ir.Operation, symbols: Symbols) -> list[tuple[ir.Operation, str]]:
    """The calls that a trace follows into their callees, and the names of those."""
    calls = ((call, llvm.callee_of(call)) for call in find(function, "func.call", "llvm.call"))
    return [(call, name) for call, name in calls if name and has_body(symbols[name]) and not _solves(call, symbols)]


def _solves(op: ir.Operation, symbols: Symbols) -> bool:
    """Whether it calls the linear solver of an implicit function, which would branch on its tags."""
    return op.name == "func.call" and marks.LINEAR_SOLVER.is_on(symbols[op.attributes["callee"].value])


def set_apart(module: ir.Operation) -> None:
    """Give the traced functions callees of their own, and plain loops. Do this on buffers, before BLAS is called."""
    family, symbols, copies = [start.parent for start in _starts(module)], Symbols(module), dict[str, ir.Operation]()
    roots = [*map(name_of, family)]
    for call in find(module, "func.call") if roots else ():
        if llvm.callee_of(call) in roots:  # This also keeps its loops on one thread.
            marks.UNTUNED.put(call)
    for function in family:
        for call, name in _direct_calls(function, symbols):
            if name not in copies:
                family.append(copies.setdefault(name, symbols.add_copy(symbols[name], f"{name}_traced")))
            call.attributes["callee"] = llvm.symbol_reference(copies[name])
    for function in family:
        run_passes(function, "convert-linalg-to-loops")


def carry_tags(module: ir.Operation, to_scalar_math: str) -> None:
    """Rewrite the traced functions, after a pipeline that leaves only real scalars and vectors to compute with."""
    if not _starts(module):
        return
    run_passes(module, to_scalar_math)
    starts, symbols = _starts(module), Symbols(module)
    roots = [name_of(start.parent) for start in starts]
    names = callees_first(roots, lambda name: [callee for _, callee in _direct_calls(symbols[name], symbols)])
    family = [symbols[name] for name in names]
    for branch in reversed([op for function in family for op in find(function, "scf.if")]):
        _run_both_arms(branch)
    ops = [op for function in family for op in walk(function)]
    bits = min((element_of(result).width for op in ops for result in op.results if is_real(result)), default=64)
    for start in starts:
        with ir.InsertionPoint(start), start.location:
            start.operands[0] = build.index(bits)
    for op in steering_ops(family, symbols):
        with ir.InsertionPoint(op), op.location:
            runtime.call(symbols, "follow_data")
    for op in ops:
        with ir.InsertionPoint(op), op.location:
            _Tagger(op, symbols).rewrite()


def _run_both_arms(branch: ir.Operation) -> None:
    """A branch that only computes floats becomes a `select`, so that the pattern holds on both its sides."""
    if not len(branch.results) or not all(map(is_real, branch.results)):
        return
    arms = [body_of(branch, region) for region in range(2)]
    if all(is_pure(op) and not len(op.regions) for arm in arms for op in ops_in(arm)[:-1]):
        with ir.InsertionPoint(branch), branch.location:
            pairs = zip(*(clone_body(arm, []) for arm in arms), strict=True)
            chosen = [build.select(branch.operands[0], *pair) for pair in pairs]
        replace(branch, chosen)


def _positions(value: ir.Value) -> list[tuple[int, ...]]:
    return list(itertools.product(*map(range, value.type.shape if isinstance(value.type, ir.VectorType) else ())))


def _lane(value: ir.Value, position: tuple[int, ...]) -> ir.Value:
    if not isinstance(value.type, ir.VectorType):
        return value
    return build.value("vector.extract", [value], element_of(value), static_position=ir.DenseI64ArrayAttr.get(position))


def _is_nan(real: ir.Value) -> ir.Value:
    return arith.cmpf(arith.CmpFPredicate.UNO, real, real)


class _Tagger:
    """Rewrites one op, with the insertion point before it."""

    def __init__(self, op: ir.Operation, symbols: Symbols) -> None:
        self._op, self._symbols = op, symbols
        self._reals = [each for each in op.operands if is_real(each) and constant_of(each) is None]

    def rewrite(self) -> None:
        op = self._op
        if "fastmath" in op.attributes:  # It may promise that there is no NaN.
            op.attributes["fastmath"] = fast_math("none")
        if "fastmathFlags" in op.attributes:
            op.attributes["fastmathFlags"] = ir.Attribute.parse("#llvm.fastmath<none>")
        if (callee := unseen_callee(op, self._symbols)) is not None:
            self._unseen_call(callee)
        elif _solves(op, self._symbols):
            self._linear_solver()
        elif not self._reals:
            return
        elif op.name in _ATOMICS:
            self._atomic()
        elif op.name in ("arith.cmpf", "llvm.fcmp"):
            self._comparison()
        elif is_computation(op) and all(map(is_real, op.results)):
            if any(element_of(result).width < 32 for result in op.results):
                self._forbid_tags("it is computed with floats of under 32 bits")
            elif not op.name.startswith(_MOVES):
                self._replace_results(None if op.name.startswith(_LANE_BY_LANE) else self._tag_of_all(self._reals))

    def _joined(self, scalars: Sequence[ir.Value]) -> ir.Value:
        """An `f64` that is a tag, or else 0."""
        f64 = ir.F64Type.get()
        wide = [convert(each, f64) for each in scalars] + [build.constant(f64, 0)] * (2 - len(scalars))
        return functools.reduce(lambda left, right: runtime.ask(self._symbols, "join", [left, right], f64), wide)

    def _tag_of_all(self, reals: Sequence[ir.Value]) -> ir.Value:
        return self._joined([_lane(real, position) for real in reals for position in _positions(real)])

    def _replace_results(self, tag: ir.Value | None) -> None:
        """Give each lane of each float result this tag, or else those of the same lane of the operands."""
        for result in filter(is_real, self._op.results):
            uses, lanes = [(use.owner, use.operand_number) for use in result.uses], []
            with ir.InsertionPoint.after(self._op):
                for position in _positions(result):
                    own = self._joined([_lane(real, position) for real in self._reals]) if tag is None else tag
                    lanes.append(_tagged(_lane(result, position), own))
                is_vector = isinstance(result.type, ir.VectorType)
                new = build.value("vector.from_elements", lanes, result.type) if is_vector else lanes[0]
            for user, position in uses:
                user.operands[position] = new

    def _atomic(self) -> None:
        op, (term,) = self._op, self._reals
        if op.name == "llvm.atomicrmw":
            load: Callable[[], ir.Value] = functools.partial(llvm.load, op.operands[0], term.type)
            store: Callable[[ir.Value], None] = functools.partial(llvm.store, destination=op.operands[0])
        else:
            load = functools.partial(build.load, op.operands[1], list(op.operands)[2:])
            store = functools.partial(build.store, buffer=op.operands[1], indices=list(op.operands)[2:])
        with ir.InsertionPoint.after(op):
            store(_tagged(load(), self._joined([op.result, term])))

    def _linear_solver(self) -> None:
        """Each unknown may depend on all of the right-hand side. If that has no tags, the solver runs."""
        solution, right_side, *_ = self._op.operands
        tag = self._joined_with_cells(build.constant(ir.F64Type.get(), 0), right_side)
        with build.when(_is_nan(tag)), build.each_cell(solution) as indices:
            build.store(tag, solution, indices)
        with build.when(arith.cmpf(arith.CmpFPredicate.ORD, tag, tag)):
            clone(self._op, {})
        self._op.erase()

    def _comparison(self) -> None:
        """A tag stands for a number that is not zero. Nothing more is known of it."""
        name = arith.CmpFPredicate(self._op.attributes["predicate"].value).name
        is_zero_test = name in ("OEQ", "UNE") and any(constant_of(each) == 0 for each in self._op.operands)
        if not is_zero_test and steers(self._op):
            self._forbid_tags("a derivative decides a branch here, as in an iterative solver")

    def _forbid_tags(self, reason: str) -> None:
        is_clear = build.integer("xori", _is_nan(self._tag_of_all(self._reals)), 1)
        build.require(is_clear, f"cannot find the pattern of a sparse matrix: {reason}; {_DENSE_HINT}")

    def _unseen_call(self, callee: str) -> None:
        """Each float that it returns, and each NaN in its buffers afterwards, may depend on all that it is given."""
        op, known = self._op, libc.lookup(callee)
        is_inactive = known.is_inactive or known.math or not callee or marks.INACTIVE.is_on(self._symbols[callee])
        given = [*map(_buffer_behind, op.operands)]
        if not is_inactive and any(llvm.is_pointer(each.type) and not _is_one_number(each) for each in given):
            message = f"cannot find the pattern of a sparse matrix through '{callee}', whose body is unknown"
            raise DifferentiationError(op.location, message, hint=_DENSE_HINT)
        buffers = [each for each in given if isinstance(each.type, ir.MemRefType)]
        buffers = [each for each in buffers if isinstance(element_of(each), ir.FloatType | ir.ComplexType)]
        if not buffers and not self._reals:
            return
        tag = functools.reduce(self._joined_with_cells, buffers, self._tag_of_all(self._reals))
        self._replace_results(tag)
        for buffer in buffers:
            with ir.InsertionPoint.after(op), build.when(_is_nan(tag)), build.each_cell(buffer) as indices:
                parts = _parts(build.load(buffer, indices))
                parts = [build.select(_is_nan(part), convert(tag, part.type), part) for part in parts]
                cell = build.value("complex.create", parts, element_of(buffer)) if len(parts) > 1 else parts[0]
                with build.when(_is_nan(functools.reduce(arith.addf, parts))):
                    build.store(cell, buffer, indices)

    def _joined_with_cells(self, tag: ir.Value, buffer: ir.Value) -> ir.Value:
        def step(indices: list[ir.Value], carried: list[ir.Value]) -> list[ir.Value]:
            return [self._joined([*carried, *_parts(build.load(buffer, indices))])]

        return build.fold_nest(sizes_of(buffer), [tag], step)[0]


def _buffer_behind(operand: ir.Value) -> ir.Value:
    """The buffer whose address was taken, as for LAPACK. Any other operand is returned as it is."""
    root = root_of(operand, _ADDRESSES)
    return root if llvm.is_pointer(operand.type) and isinstance(root.type, ir.MemRefType) else operand


def _is_one_number(pointer: ir.Value) -> bool:
    """Whether it points to an integer or a constant that is passed as Fortran does, and so never to a tag."""
    source = defining_op(pointer)
    if source is None or source.name != "llvm.alloca":
        return False
    users = [user for user in users_of(pointer) if user.name not in ("llvm.load", "llvm.call", "func.call")]
    stored = [user.operands[0] for user in users if user.name == "llvm.store"]
    is_plain = all(isinstance(each.type, ir.IntegerType) or constant_of(each) is not None for each in stored)
    return is_plain and 0 < len(stored) == len(users)


def _parts(number: ir.Value) -> list[ir.Value]:
    if not isinstance(number.type, ir.ComplexType):
        return [number]
    return [build.value(f"complex.{part}", [number], number.type.element_type) for part in ("re", "im")]


def _tagged(real: ir.Value, tag: ir.Value) -> ir.Value:
    return build.select(_is_nan(tag), convert(tag, real.type), real)
