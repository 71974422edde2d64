"""The time of a gradient over that of its primal, for the heat equation of examples/heat_mpi.c on two ranks.

    python benchmarks/mpi.py [--ranks 2]

The gradient is by the initial state. To have it by the diffusivity too, every cell of every step goes on the tape.
Each time is the least of several runs, on the slowest rank. Ranks wait for each other, so use an idle machine.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCE = ROOT / "examples" / "heat_mpi.c"
TOOLS = Path(sys.executable).parent
SIZES = [(1_000, 200), (10_000, 100), (100_000, 20), (1_000_000, 5)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--ranks", default="2")
    parser.add_argument("--repetitions", default="200")
    options = parser.parse_args()
    environment = os.environ | {"MPICH_CC": str(ROOT / "tools" / "enzyme-cc"), "UCX_TLS": "self,sm"}
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "heat")
        compiler = [TOOLS / "mpicc", "-O2", "-march=native", SOURCE, "-o", program, "-lm"]
        subprocess.run(compiler, env=environment, check=True)
        print(f"{'cells':>9}{'steps':>7}{'primal ms':>11}{'gradient':>10}{'with kappa':>12}")
        for cells, steps in SIZES:
            launcher = [TOOLS / "mpiexec", "-hosts", "localhost", "-n", options.ranks]
            command = [*launcher, program, str(cells), str(steps), options.repetitions]
            words = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout.split()
            _, error, primal, gradient, with_kappa = map(float, words[1::2])
            if not error < 1e-9:
                sys.exit(f"the gradient differs from the serial one by {error}")
            ratios = f"{gradient / primal:10.2f}{with_kappa / primal:12.2f}"
            print(f"{cells:9}{steps:7}{primal * 1e3:11.2f}{ratios}", flush=True)


if __name__ == "__main__":
    main()
