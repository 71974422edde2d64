"""The time of a derivative of width W, over that of W derivatives of width 1.

OPENBLAS_NUM_THREADS=1 python benchmarks/lanes.py [WIDTH] [KERNEL...]
"""

import re
import sys
import time

import numpy as np
from kernels import KERNELS, Kernel

import enzyme_mlir as em


def seconds(function, arguments, runs=5):
    def once():
        start = time.thread_time()
        function(*arguments)
        return time.thread_time() - start

    return min(once() for _ in range(runs))


def time_derivative(kernel: Kernel, reverse: bool, width: int) -> float:
    source, lanes = kernel.path.read_text(), [width] * (width > 1)
    signature = re.search(rf"@{kernel.name}\((.*?)\) ->", source)[1]
    seed = f"tensor<{width}xf64>" if lanes else "f64"
    operands, kinds, results = [], [], [] if reverse else [seed]
    for position, (type_, value) in enumerate(
        zip(re.findall(r": ([^,]+)", signature), kernel.arguments(), strict=True)
    ):
        shadow = type_.replace("<", f"<{width}x") if lanes else type_
        operands.append((type_, value))
        if position not in kernel.wrt:
            kinds.append("const")
        elif reverse and type_.startswith("tensor"):
            kinds.append("active")
            results.append(shadow)
        else:
            kinds.append("dup")
            operands.append((shadow, np.full([*lanes, *value.shape], 0.5)))
    operands += [(seed, np.ones(lanes) if lanes else 1.0)] * reverse
    types, arguments = zip(*operands, strict=True)
    activity = ", ".join(f"#enzyme.activity<enzyme_{kind}>" for kind in kinds)
    mode, result = ("autodiff", "activenoneed") if reverse else ("fwddiff", "dupnoneed")
    names, returned = ", ".join(f"%a{n}" for n in range(len(types))), ", ".join(results)
    source += f"""
    func.func @derivative({", ".join(f"%a{n}: {type_}" for n, type_ in enumerate(types))}) -> ({returned}) {{
      {f"%r:{len(results)} = " * bool(results)}enzyme.{mode} @{kernel.name}({names})
          <activity = [{activity}], ret_activity = [#enzyme.activity<enzyme_{result}>], width = {width}>
          : ({", ".join(types)}) -> ({returned})
      return {", ".join(f"%r#{n}" for n in range(len(results)))} {f": {returned}" * bool(results)}
    }}"""
    return seconds(em.parse(source, threads=False).function("derivative"), arguments)


def main(width: str = "8", *names: str) -> None:
    print(f"{'':8}{'forward':>10}{'reverse':>10}")
    for name in names or KERNELS:
        times = [[time_derivative(KERNELS[name], reverse, w) for w in (int(width), 1)] for reverse in (False, True)]
        print(f"{name:8}" + "".join(f"{wide / narrow / int(width):10.2f}" for wide, narrow in times), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
