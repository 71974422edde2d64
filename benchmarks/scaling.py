"""How the time to differentiate grows with the size of a function. Fails if it is not close to linear.

python benchmarks/scaling.py
"""

import sys
import time
from statistics import fmean

from enzyme_mlir import dialect
from enzyme_mlir.dialect.reader import read
from enzyme_mlir.passes.pipeline import run_pipeline

SIZES, ROUNDS = (1_000, 10_000), 5
MOST_SECONDS, MOST_GROWTH = 2.0, 12.0


def arithmetic(ops: int, first: int = 0) -> list[str]:
    """Ops that take `%v{first}` to `%v{first + ops}`, and that no simplification can shorten."""
    forms = ("arith.mulf {0}, %x", "math.sin {0}", "arith.addf {0}, {1}", "arith.mulf {0}, {1}")
    return [
        f"%v{n + 1} = {forms[n % 4].format(f'%v{n}', f'%v{max(n - 2, first)}')} : f64"
        for n in range(first, first + ops)
    ]


def straight_line(ops: int) -> list[str]:
    return ["%v0 = math.cos %x : f64", *arithmetic(ops), f"return %v{ops} : f64"]


def loop(name: str, initial: str, ops: int) -> list[str]:
    head = f"{name} = scf.for %i = %c0 to %n step %c1 iter_args(%v0 = {initial}) -> f64 {{"
    return [head, *arithmetic(ops), f"scf.yield %v{ops} : f64", "}"]


def one_long_loop(ops: int) -> list[str]:
    return [*loop("%r", "%x", ops), "return %r : f64"]


def many_loops(ops: int) -> list[str]:
    loops = ops // 20
    lines = [line for n in range(loops) for line in loop(f"%r{n + 1}", f"%r{n}", 18)]
    return ["%r0 = math.cos %x : f64", *lines, f"return %r{loops} : f64"]


SHAPES = (straight_line, one_long_loop, many_loops)


def program(body: list[str]) -> str:
    return "\n".join(
        [
            "func.func @f(%x: f64, %n: index) -> f64 {",
            "%c0 = arith.constant 0 : index",
            "%c1 = arith.constant 1 : index",
            *body,
            """}
            func.func @df(%x: f64, %n: index, %seed: f64) -> f64 {
              %dx = enzyme.autodiff @f(%x, %n, %seed) {
                activity = [#enzyme<activity enzyme_active>, #enzyme<activity enzyme_const>],
                ret_activity = [#enzyme<activity enzyme_activenoneed>]} : (f64, index, f64) -> f64
              return %dx : f64
            }""",
        ]
    )


def seconds_to_differentiate(text: str) -> float:
    with dialect.new_context() as context:
        module = read(text, "scaling.mlir", context)
        start = time.thread_time()
        run_pipeline(module.operation, "builtin.module(enzyme)")
        return time.thread_time() - start


def one_round(shape) -> list[float]:
    """Each size runs for about as long, so that a short run does not slip between a busy machine's slow spells."""
    return [fmean(seconds_to_differentiate(program(shape(size))) for _ in range(max(SIZES) // size)) for size in SIZES]


def main() -> int:
    print(f"{'seconds':16}" + "".join(f"{f'{size:,} ops':>12}" for size in SIZES) + f"{'growth':>10}")
    # The shapes take turns, so that a slow spell of the machine does not fall on all the rounds of one.
    rounds = [[one_round(shape) for shape in SHAPES] for _ in range(ROUNDS)]
    failed = False
    for shape, times in zip(SHAPES, zip(*rounds, strict=True), strict=True):
        small, large = map(min, zip(*times, strict=True))
        print(f"{shape.__name__:16}{small:12.3f}{large:12.3f}{large / small:10.1f}")
        failed |= large > MOST_SECONDS or large / small > MOST_GROWTH
    return failed


if __name__ == "__main__":
    sys.exit(main())
