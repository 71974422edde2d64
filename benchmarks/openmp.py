"""What a gradient gains from a second OpenMP thread, beside what its function gains. Run it on two idle cores.

python benchmarks/openmp.py [SECONDS]

Each time is the least in SECONDS (default: 1). Fails if a gradient gains less than 85% of what its function does.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from enzyme_mlir.cli.cc import run as enzyme_cc

SOURCE = Path(__file__).with_suffix(".c")
LEAST_SHARE = 0.85


def measure(program: Path, threads: int, seconds: str) -> dict[str, list[float]]:
    """For each kernel, the milliseconds of the function and of its gradient."""
    variables = os.environ | {"OMP_NUM_THREADS": str(threads), "OMP_PROC_BIND": "true"}
    printed = subprocess.run([program, seconds], env=variables, capture_output=True, text=True, check=True).stdout
    return {name: [1e3 * float(each) for each in times] for name, *times in map(str.split, printed.splitlines())}


def main(seconds: str = "1") -> int:
    with tempfile.TemporaryDirectory() as folder:
        serial, parallel = Path(folder, "serial"), Path(folder, "parallel")
        for program, options in ((serial, []), (parallel, ["-fopenmp"])):
            assert enzyme_cc([str(SOURCE), "-O3", "-march=native", *options, "-lm", "-o", str(program)]) == 0
        plain, one, two = measure(serial, 1, seconds), measure(parallel, 1, seconds), measure(parallel, 2, seconds)
    print("| Kernel | Gradient without OpenMP, ms | One thread | Two | Its gain | The function's gain |")
    print("|---|--:|--:|--:|--:|--:|")
    shares = []
    for name in plain:
        of_function, of_gradient = (alone / shared for alone, shared in zip(one[name], two[name], strict=True))
        shares.append(of_gradient / of_function)
        figures = (plain[name][1], one[name][1], two[name][1], of_gradient, of_function)
        print(f"| {name} | {' | '.join(f'{each:.2f}' for each in figures)} |")
    return int(min(shares) < LEAST_SHARE)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
