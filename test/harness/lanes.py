"""Checks that a derivative of width W gives what W derivatives of width 1 give, and leaves the same primal."""

from dataclasses import replace

import numpy as np

from enzyme_mlir import dialect
from enzyme_mlir.dialect.printer import print_module
from enzyme_mlir.dialect.reader import read
from enzyme_mlir.passes.pipeline import run_pipeline
from harness.derivatives import FLAT, Derivatives, _Driver, activities


def lowered(source, pipeline):
    module = read(source, "test.mlir", dialect.new_context())
    run_pipeline(module.operation, pipeline)
    return print_module(module.operation)


class _WideDriver(_Driver):
    """In `%d`, the lanes of each argument follow one another. The lanes of the result go to `%r`, or come from it."""

    def __init__(self, arguments, options, width):
        super().__init__(arguments, ", ".join(filter(None, [options, f"width = {width}"])))
        self.width = width

    def lanes(self, argument):
        kind, _, rest = (argument.type if "<" in argument.type else "tensor<f64>").partition("<")
        shape, offset = (self.width, *argument.shape), self.width * argument.offset
        return replace(argument, type=f"{kind}<{self.width}x{rest}", shape=shape, offset=offset)

    def write_wide(self, mode):
        operands, kinds, returned = [], [], []
        result = self.lanes(replace(self.arguments[0], type="f64", shape=(), offset=0))
        for argument in self.arguments:
            operands.append((self.spread(argument, "%x"), argument.type))
            if not argument.active:
                kinds.append("const")
            elif mode == "reverse" and argument.kind != "memref":
                kinds.append("active")
                returned.append((self.lanes(argument), "%d"))
            else:
                kinds.append("dup")
                operands.append((self.spread(self.lanes(argument), "%d"), self.lanes(argument).type))
        if mode == "reverse":
            operands.append((self.spread(result, "%seeds"), result.type))
        else:
            returned.append((result, "%seeds"))
        names, types = (", ".join(column) for column in zip(*operands, strict=True))
        call, kind = ("autodiff", "active") if mode == "reverse" else ("fwddiff", "dup")
        results = ", ".join(["f64", *(each.type for each, _ in returned)])
        request = f"enzyme.{call} @f({names}) {activities(kinds, [kind], self.options)} : ({types}) -> ({results})"
        self.lines.append(f"%r:{1 + len(returned)} = {request}")
        for n, (argument, flat) in enumerate(returned, 1):
            self.gather(argument, f"%r#{n}", flat)
        for buffer in self.buffers:
            self.gather(*buffer)
        head = f"func.func @wide_{mode}(%x: {FLAT}, %d: {FLAT}, %seeds: {FLAT}) -> f64 {{"
        return "\n".join([head, *self.lines, "return %r#0 : f64", "}", ""])


def check_width(case, width=3, **settings):
    options = "strong_zero = true" * case.strong_zero
    f = Derivatives(
        case.source,
        *case.arguments,
        const=case.const,
        options=options,
        modes=("forward", "reverse"),
        more=lambda arguments: "".join(
            _WideDriver(arguments, options, width).write_wide(m) for m in ("forward", "reverse")
        ),
        **settings,
    )
    random = np.random.default_rng(0)
    cuts = np.cumsum([np.size(value) for value in case.arguments])[:-1]

    def flat(lanes):
        return np.concatenate([part.ravel() for part in np.split(lanes, cuts, axis=1)])

    for mode in ("forward", "reverse"):
        lanes, seeds = random.uniform(0.5, 1.5, (width, f.point.size)), random.uniform(0.5, 1.5, width)
        x, wide, wide_seeds = f.point.copy(), flat(lanes), seeds.copy()
        value = f.run(f"wide_{mode}", x, wide, wide_seeds)
        for lane, seed, found in zip(lanes, seeds, wide_seeds, strict=True):
            final = f.point.copy()
            if mode == "reverse":  # The narrow driver seeds with 1, and all is linear.
                lane /= seed
            result = f.run(mode, final, lane)
            if mode == "reverse":
                lane *= seed
            np.testing.assert_allclose(value if mode == "reverse" else found, result, rtol=1e-11, err_msg=mode)
            np.testing.assert_allclose(x, final, rtol=1e-13, err_msg=f"memory after {mode}")
        np.testing.assert_allclose(wide, flat(lanes), rtol=1e-10, atol=1e-13, err_msg=mode)
    return f
