"""Runs the derivatives of a function `@f` on NumPy arrays, lowered by stock passes, and checks them.

`check(source, *arguments)` is the one-line test of a rule. `@f` returns one f64, and takes f64, integer, memref and
tensor arguments. The objective is its result plus a weighted sum of what its active buffers hold at the end, so shadows
start non-zero. Every run is on a heap that notices leaks and double frees.
"""

import ctypes
import math
import re
from dataclasses import dataclass

import numpy as np
from mlir import ir

from enzyme_mlir import dialect
from enzyme_mlir.backend.kernels.host import run_kernels_on_host
from enzyme_mlir.backend.lowering.tensors import bufferize
from enzyme_mlir.backend.lowering.whole_cells import widen_narrow_cells
from enzyme_mlir.backend.settings import Settings
from enzyme_mlir.dialect.reader import read
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.passes.differentiate import Options
from enzyme_mlir.passes.pipeline import to_stock
from harness.counted import CountedProgram

FLAT = "memref<?xf64>"
MODES = ("primal", "forward", "reverse", "gradient")
# The activity of the result. Where it is constant, only the buffers are outputs.
RESULTS = {
    "forward": "dupnoneed",
    "forward_of_buffers": "const",
    "reverse": "active",
    "gradient": "activenoneed",
    "reverse_of_buffers": "const",
    "gradient_of_buffers": "constnoneed",
}


@dataclass
class _Argument:
    type: str
    shape: tuple
    offset: int
    active: bool

    @property
    def kind(self):
        return self.type.partition("<")[0]

    @property
    def extents(self):
        return "".join(f"{n}x" for n in self.shape)

    @property
    def cells(self):
        return list(enumerate(np.ndindex(self.shape), self.offset))


class _Driver:
    """Writes a function of two flat arrays, `x` and `d`, that spreads them over the arguments and gathers them back."""

    def __init__(self, arguments, options):
        self.arguments, self.options, self.lines, self.buffers = arguments, options, [], []

    def op(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def at(self, *position):
        return ", ".join(self.op(f"arith.constant {n} : index") for n in position)

    def part(self, argument, flat):
        """The view of a flat array that belongs to a buffer, and its type."""
        sizes, offset = list(argument.shape), argument.offset
        strides = [math.prod(sizes[axis + 1 :]) or 1 for axis in range(len(sizes))]
        type_ = f"memref<{argument.extents}f64, strided<{strides}, offset: {offset}>>"
        layout = f"offset: [{offset}], sizes: {sizes}, strides: {strides}"
        return self.op(f"memref.reinterpret_cast {flat} to {layout} : {FLAT} to {type_}"), type_

    def cast(self, whole, exact, argument):
        is_exact = exact == argument.type
        return whole if is_exact else self.op(f"{argument.kind}.cast {whole} : {exact} to {argument.type}")

    def spread(self, argument, flat):
        exact = f"{argument.kind}<{argument.extents}f64>"
        if argument.kind == "memref":
            whole = self.op(f"memref.alloca() : {exact}")
            part, type_ = self.part(argument, flat)
            self.lines.append(f"memref.copy {part}, {whole} : {type_} to {exact}")
            self.buffers.append((argument, whole, flat))
            return self.cast(whole, exact, argument)
        cells = [self.op(f"memref.load {flat}[{self.at(n)}] : {FLAT}") for n, _ in argument.cells]
        if argument.kind == "f64":
            return cells[0]
        if argument.kind == "index":
            return self.op(f"arith.index_cast {self.op(f'arith.fptosi {cells[0]} : f64 to i64')} : i64 to index")
        if argument.kind == "tensor":
            return self.cast(self.op(f"tensor.from_elements {', '.join(cells)} : {exact}"), exact, argument)
        return self.op(f"arith.fptosi {cells[0]} : f64 to {argument.type}")

    def gather(self, argument, value, flat):
        if argument.kind == "memref":
            part, type_ = self.part(argument, flat)
            self.lines.append(f"memref.copy {value}, {part} : memref<{argument.extents}f64> to {type_}")
            return
        for n, position in argument.cells:
            is_tensor = argument.kind == "tensor"
            cell = self.op(f"tensor.extract {value}[{self.at(*position)}] : {argument.type}") if is_tensor else value
            self.lines.append(f"memref.store {cell}, {flat}[{self.at(n)}] : {FLAT}")

    def write(self, mode, lowerable=True):
        """`forward` returns the tangent, and the others the value. A gradient asks for no value, and returns 0."""
        operands, kinds, returned = [], [], []
        is_forward, has_value = mode.startswith("forward"), not mode.startswith("gradient")
        for argument in self.arguments:
            operands.append((self.spread(argument, "%x"), argument.type))
            if not argument.active or mode == "primal":
                kinds.append("const")
            elif not is_forward and argument.kind != "memref":
                kinds.append("active")
                returned.append(argument)
            else:
                kinds.append("dup")
                operands.append((self.spread(argument, "%d"), argument.type))
        if mode in ("reverse", "gradient"):
            operands.append((self.op("arith.constant 1.0 : f64"), "f64"))
        results = ["f64"] * has_value + [argument.type for argument in returned]
        result_kind = RESULTS.get(mode)
        call = "func.call" if mode == "primal" else "enzyme.fwddiff" if is_forward else "enzyme.autodiff"
        if mode == "primal" and not lowerable:  # MLIR cannot lower `@f` itself, so run our restatement of it.
            call, result_kind = "enzyme.fwddiff", "const"
        if call == "enzyme.fwddiff":
            self.options = self.options.replace("atomic_add = true", "")
        names, types = (", ".join(column) for column in zip(*operands, strict=True))
        attributes = activities(kinds, [result_kind], self.options) if result_kind else ""
        bound = f"%r:{len(results)} = " if results else ""
        self.lines.append(f"{bound}{call} @f({names}) {attributes} : ({types}) -> ({', '.join(results)})")
        for n, argument in enumerate(returned, has_value):
            self.gather(argument, f"%r#{n}", "%d")
        for buffer in self.buffers:
            self.gather(*buffer)
        result = "%r#0" if has_value else self.op("arith.constant 0.0 : f64")
        head = f"func.func @{mode}(%x: {FLAT}, %d: {FLAT}) -> f64 {{"
        return "\n".join([head, *self.lines, f"return {result} : f64", "}", ""])


def activities(arguments, results, options=""):
    def listed(kinds):
        return ", ".join(f"#enzyme.activity<enzyme_{kind}>" for kind in kinds)

    return f"<activity = [{listed(arguments)}], ret_activity = [{listed(results)}]{options and ', '}{options}>"


_SECOND_ORDER = f"""
func.func @forward_over_reverse(%x: {FLAT}, %v: {FLAT}, %d: {FLAT}, %h: {FLAT}) -> f64 {{
  %r = enzyme.fwddiff @reverse(%x, %v, %d, %h) {activities(["dup", "dup"], ["const"])}
      : ({FLAT}, {FLAT}, {FLAT}, {FLAT}) -> f64
  return %r : f64
}}
func.func @reverse_over_reverse(%x: {FLAT}, %h: {FLAT}, %d: {FLAT}, %v: {FLAT}) -> f64 {{
  %r = enzyme.autodiff @reverse(%x, %h, %d, %v) {activities(["dup", "dup"], ["const"])}
      : ({FLAT}, {FLAT}, {FLAT}, {FLAT}) -> f64
  return %r : f64
}}
"""


class _Descriptor(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int64) for name in ("allocated", "aligned", "offset", "size", "stride")]


class Derivatives:
    """`@f` and its derivatives at one point, compiled. The point is all the arguments, flattened."""

    def __init__(
        self,
        source,
        *values,
        const=(),
        options="",
        second_order=False,
        modes=MODES,
        more=None,
        frees_tensors=False,
        lowerable=True,
        context=None,
        order="plain",
        edit=None,
        **settings,
    ):
        """`more` writes further functions, given the arguments. `edit` changes the text of the derivatives.

        `order` is that of a kernel's threads.
        """
        self.context = context or dialect.new_context()
        primal = read(source, "test.mlir", self.context)
        types = Symbols(primal.operation).find("f").attributes["function_type"].value.inputs
        arguments, offset = [], 0
        for n, (type_, value) in enumerate(zip(map(str, types), values, strict=True)):
            arguments.append(_Argument(type_, np.shape(value), offset, "f64" in type_ and n not in const))
            offset += np.size(value)
        self.point = np.concatenate([np.ravel(value) for value in values]).astype(float)
        self.active = np.array([a.active for a in arguments for _ in a.cells])
        self.stored = np.array([a.active and a.kind == "memref" for a in arguments for _ in a.cells])
        drivers = [_Driver(arguments, options).write(mode, lowerable) for mode in modes]
        drivers += [more(arguments)] if more else []
        private = re.sub(r"func\.func @", "func.func private @", source)
        added = "".join(drivers) + _SECOND_ORDER * second_order
        is_module = re.search(r"^module ", source, re.M)
        whole = f"{private.rstrip().removesuffix('}')}{added}}}" if is_module else private + added
        self.module = read(whole, "test.mlir", self.context)
        with self.context, ir.Location.unknown():
            to_stock(self.module.operation, Options(**settings))
            run_passes(self.module.operation, "symbol-dce")
            self.text = str(self.module)
            self.module = ir.Module.parse(edit(self.text)) if edit else self.module
            run_kernels_on_host(self.module.operation, order=order)
            if frees_tensors:
                run_passes(self.module.operation, "convert-elementwise-to-linalg,convert-tensor-to-linalg")
                bufferize(self.module.operation, Settings(tuned=False))
                widen_narrow_cells(self.module.operation)
            self.program = CountedProgram(self.module)
        # Stock bufferization frees no tensor.
        self._leaks = None if "tensor<" in self.text and not frees_tensors else 0

    def run(self, name, *arrays):
        """The arrays are changed in place."""
        described = [_Descriptor(array.ctypes.data, array.ctypes.data, 0, array.size, 1) for array in arrays]
        return self.program(name, *map(ctypes.pointer, described), leaks=self._leaks)

    def gradient(self, point=None, weights=None, mode="reverse"):
        shadow = np.zeros_like(self.point) if weights is None else weights.copy()
        self.run(mode, (self.point if point is None else point).copy(), shadow)
        return shadow


def slope(function, point, direction, step=1e-4):
    """A central difference of fourth order."""

    def at(steps):
        return function(point + steps * step * direction)

    return (8 * (at(1) - at(-1)) - (at(2) - at(-2))) / (12 * step)


def check(source, *values, exact=None, second_order=False, plans=(True, False), **options):
    """Compare both modes with finite differences, or with the `exact` gradient. Returns the planned derivatives."""
    compiled = [
        Derivatives(source, *values, second_order=second_order and plan, plan=plan, **options) for plan in plans
    ]
    for derivatives in compiled:
        _check_first_order(derivatives, exact)
    if second_order:
        _check_second_order(compiled[0])
    return compiled[0]


def _random(mask, seed):
    return np.random.default_rng(seed).uniform(0.5, 1.5, mask.size) * mask


def _check_first_order(f, exact):
    point, active = f.point, f.active
    weights, direction = _random(f.stored, 0) * (exact is None), _random(active, 1)
    final = point.copy()
    value = f.run("primal", final, np.zeros_like(point))

    def objective(x):
        return f.run("primal", x, np.zeros_like(x)) + weights @ x

    if exact is None:
        wanted, margin = np.array([slope(objective, point, unit) for unit in np.eye(point.size)[active]]), 1e-8
    else:
        wanted, margin = np.concatenate([np.ravel(part) for part in exact]), 0
    for mode in ("reverse", "gradient"):
        x, d = point.copy(), weights.copy()
        result = f.run(mode, x, d)
        np.testing.assert_allclose(d[active], wanted, rtol=1e-6, atol=margin, err_msg=mode)
        np.testing.assert_allclose(x, final, rtol=1e-13, err_msg=f"memory after {mode}")
        np.testing.assert_allclose(result, value * (mode == "reverse") if np.isfinite(value) else result, rtol=1e-13)
    x, tangents = point.copy(), direction.copy()
    tangent = f.run("forward", x, tangents) + weights @ tangents
    np.testing.assert_allclose(
        tangent, d[active] @ direction[active], rtol=1e-10, atol=margin * 1e-4, err_msg="forward"
    )
    np.testing.assert_allclose(x, final, rtol=1e-13, err_msg="memory after forward")


def _check_second_order(f):
    point, active = f.point, f.active
    weights, direction = _random(f.stored, 0), _random(active, 1)
    wanted = slope(lambda x: f.gradient(x, weights), point, direction)
    for name in ("forward_over_reverse", "reverse_over_reverse"):
        product = np.zeros_like(point)
        first, second = (direction.copy(), product) if name.startswith("forward") else (product, direction.copy())
        f.run(name, point.copy(), first, weights.copy(), second)
        np.testing.assert_allclose(product[active], wanted[active], rtol=1e-6, atol=1e-7, err_msg=name)
