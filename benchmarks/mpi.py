"""The time of a gradient over that of its primal, for the heat equation of examples/heat_mpi.c on two ranks.

    python benchmarks/mpi.py [--ranks 2]

Each time is the least of several runs, on the slowest rank. Ranks wait for each other, so use an idle machine.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "examples" / "heat_mpi.c"
TOOLS = Path(sys.executable).parent
SIZES = [(1_000, 1_000), (10_000, 200), (100_000, 100), (1_000_000, 10)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--ranks", default="2")
    parser.add_argument("--repetitions", default="30")
    options = parser.parse_args()
    environment = os.environ | {"MPICH_CC": str(TOOLS / "enzyme-cc"), "UCX_TLS": "self,sm"}
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "heat")
        compiler = [TOOLS / "mpicc", "-O2", "-march=native", SOURCE, "-o", program, "-lm"]
        subprocess.run(compiler, env=environment, check=True)
        print(f"{'cells':>9}{'steps':>7}{'primal ms':>11}{'gradient ms':>13}{'ratio':>7}")
        for cells, steps in SIZES:
            launcher = [TOOLS / "mpiexec", "-hosts", "localhost", "-n", options.ranks]
            command = [*launcher, program, str(cells), str(steps), options.repetitions]
            words = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout.split()
            _, error, primal, gradient = map(float, words[1::2])
            if not error < 1e-9:
                sys.exit(f"the gradient differs from the serial one by {error}")
            print(f"{cells:9}{steps:7}{primal * 1e3:11.2f}{gradient * 1e3:13.2f}{gradient / primal:7.2f}", flush=True)


if __name__ == "__main__":
    main()
