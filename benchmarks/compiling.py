"""How the time from text to a callable gradient grows with a program. Fails if it is not close to linear.

python benchmarks/compiling.py [SHAPE...]
"""

import os
import sys
import time
from collections.abc import Callable

import enzyme_mlir as em

MOST_GROWTH = 4.0
"""For a program three times as long."""


def early_exits(count: int) -> str:
    """A chain of blocks, each of which may leave."""
    lines = ["func.func @f(%x: f64) -> f64 {", "%zero = arith.constant 0.0 : f64", "cf.br ^b0(%x : f64)"]
    for n in range(count):
        lines += [
            f"^b{n}(%v{n}: f64):",
            f"%s{n} = math.sin %v{n} : f64",
            f"%is_done{n} = arith.cmpf olt, %s{n}, %zero : f64",
            f"cf.cond_br %is_done{n}, ^b{count}(%s{n} : f64), ^b{n + 1}(%s{n} : f64)",
        ]
    return "\n".join([*lines, f"^b{count}(%r: f64):", "return %r : f64", "}"])


class Network:
    """The body of a function on matrices, one op for each step, as frameworks export it."""

    def __init__(self) -> None:
        self.lines = ["%zero = arith.constant 0.0 : f32", "%one = arith.constant 1.0 : f32"]
        self.lines += ["%c0 = arith.constant 0 : index", "%c1 = arith.constant 1 : index"]

    def add(self, op: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {op}")
        return name

    def product(self, left: str, right: str, types: tuple[str, str, str], sizes: str = "") -> str:
        empty = self.add(f"tensor.empty({sizes}) : {types[2]}")
        zeros = self.add(f"linalg.fill ins(%zero : f32) outs({empty} : {types[2]}) -> {types[2]}")
        inputs = f"ins({left}, {right} : {types[0]}, {types[1]})"
        return self.add(f"linalg.matmul {inputs} outs({zeros} : {types[2]}) -> {types[2]}")

    def map(self, body: str, inputs: list[str], type_: str, sizes: str = "") -> str:
        """`body` computes `%r` from `%a` and `%b`."""
        empty = self.add(f"tensor.empty({sizes}) : {type_}")
        maps = ", ".join(["affine_map<(i, j) -> (i, j)>"] * (len(inputs) + 1))
        cells = ", ".join(f"%{name}: f32" for name in [*"ab"[: len(inputs)], "old"])
        return self.add(
            f"""linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel"]}}
            ins({", ".join(inputs)} : {", ".join([type_] * len(inputs))}) outs({empty} : {type_}) {{
            ^bb0({cells}):
              {body}
              linalg.yield %r : f32
            }} -> {type_}"""
        )

    def returning_sum(self, parameters: str, last: str, type_: str) -> str:
        start = self.add("tensor.from_elements %zero : tensor<f32>")
        total = self.add(
            f"linalg.reduce {{arith.addf}} ins({last} : {type_}) outs({start} : tensor<f32>) dimensions = [0, 1]"
        )
        result = self.add(f"tensor.extract {total}[] : tensor<f32>")
        return "\n".join([f"func.func @f({parameters}) -> f32 {{", *self.lines, f"return {result} : f32", "}"])


TANH, PLUS, TIMES = "%r = math.tanh %a : f32", "%r = arith.addf %a, %b : f32", "%r = arith.mulf %a, %b : f32"
SIGMOID = """%minus = arith.negf %a : f32
             %e = math.exp %minus : f32
             %below = arith.addf %one, %e : f32
             %r = arith.divf %one, %below : f32"""


def unrolled_lstm(steps: int) -> str:
    """A batch of 16 sequences, with 32 inputs and 32 units."""
    net, hidden, cell = Network(), "%hidden", "%cell"
    inputs, state, weights, gates = (
        f"tensor<{shape}xf32>" for shape in (f"{steps}x16x32", "16x32", "32x128", "16x128")
    )
    for step in range(steps):
        x = net.add(f"tensor.extract_slice %x[{step}, 0, 0] [1, 16, 32] [1, 1, 1] : {inputs} to {state}")
        fed = [net.product(*pair, (state, weights, gates)) for pair in ((x, "%w"), (hidden, "%u"))]
        both = net.map(PLUS, fed, gates)
        parts = (f"tensor.extract_slice {both}[0, {32 * n}] [16, 32] [1, 1] : {gates} to {state}" for n in range(4))
        enter, keep, show, news = (
            net.map(body, [net.add(part)], state) for body, part in zip([*[SIGMOID] * 3, TANH], parts, strict=True)
        )
        cell = net.map(PLUS, [net.map(TIMES, [keep, cell], state), net.map(TIMES, [enter, news], state)], state)
        hidden = net.map(TIMES, [show, net.map(TANH, [cell], state)], state)
    parameters = f"%x: {inputs}, %w: {weights}, %u: {weights}, %hidden: {state}, %cell: {state}"
    return net.returning_sum(parameters, hidden, state)


def dynamic_layers(count: int) -> str:
    """Layers whose sizes are known only at run time."""
    net, x, matrix = Network(), "%x", "tensor<?x?xf32>"
    for layer in range(count):
        sizes = ", ".join(net.add(f"tensor.dim {of} : {matrix}") for of in (f"{x}, %c0", f"%w{layer}, %c1"))
        x = net.map(TANH, [net.product(x, f"%w{layer}", (matrix,) * 3, sizes)], matrix, sizes)
    parameters = ", ".join(f"%{name}: {matrix}" for name in ["x", *(f"w{layer}" for layer in range(count))])
    return net.returning_sum(parameters, x, matrix)


SHAPES: dict[Callable[[int], str], int] = {early_exits: 300, unrolled_lstm: 50, dynamic_layers: 100}


def seconds_to_compile(text: str) -> float:
    start = time.process_time()
    em.parse(text).grad("f")
    return time.process_time() - start


def main() -> int:
    os.environ["ENZYME_MLIR_CACHE"] = ""
    seconds_to_compile(dynamic_layers(1))  # The first compile of a process loads the compiler.
    print(f"{'seconds':16}{'size':>6}{'a third':>10}{'whole':>10}{'growth':>10}")
    failed = False
    for shape, size in SHAPES.items():
        if shape.__name__ in sys.argv[1:] or not sys.argv[1:]:
            third, whole = (seconds_to_compile(shape(each)) for each in (size // 3, size))
            print(f"{shape.__name__:16}{size:6}{third:10.1f}{whole:10.1f}{whole / third:10.1f}")
            failed |= whole / third > MOST_GROWTH
    return failed


if __name__ == "__main__":
    sys.exit(main())
