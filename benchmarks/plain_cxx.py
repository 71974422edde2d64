"""Times the gradients of the plain C++ loops in `cxx/`, none of which says `restrict`.

With `--plugin`, each is also built with upstream Enzyme's plug-in for clang, and the two gradients must agree.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from enzyme_mlir.cli.cc import run as enzyme_cc

SOURCES = {
    name: path
    for path in sorted(Path(__file__).with_name("cxx").glob("*.cpp"))
    for name in re.findall(r"(?m)^namespace (\w+)", path.read_text())
}


class Run(NamedTuple):
    milliseconds: float
    mebibytes: float
    """The peak of the whole process."""
    digest: list[float]


def flags_for(name: str, program: Path) -> list[str]:
    return ["-std=c++17", "-O3", "-march=native", "-w", f"-DKERNEL={name}", str(SOURCES[name]), "-o", str(program)]


def run(program: Path, milliseconds: float) -> Run:
    time, peak, *digest = map(float, subprocess.check_output([program, str(milliseconds)]).split())
    return Run(time, peak / 1024, digest)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {' '.join(SOURCES)}")
    parser.add_argument("--plugin", help="the path of ClangEnzyme-N.so")
    parser.add_argument("--clang", default="clang++", help="the compiler that the plug-in was built for")
    parser.add_argument("--milliseconds", type=float, default=1000, help="for how long to repeat each gradient")
    options = parser.parse_args()

    columns = ["Kernel", "ms", "MiB", *(["Enzyme / ours, time", "memory"] if options.plugin else [])]
    print("|", " | ".join(columns), f"|\n|---{'|--:' * (len(columns) - 1)}|")
    ratios = []
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "program")
        for name in options.names or SOURCES:
            if enzyme_cc(flags_for(name, program)):
                sys.exit(1)
            ours = run(program, options.milliseconds)
            row = f"| `{name}` | {ours.milliseconds:.2f} | {ours.mebibytes:.0f} |"
            if options.plugin:
                subprocess.run([options.clang, f"-fplugin={options.plugin}", *flags_for(name, program)], check=True)
                theirs = run(program, options.milliseconds)
                np.testing.assert_allclose(ours.digest, theirs.digest, rtol=1e-7, equal_nan=False, err_msg=name)
                ratios.append((theirs.milliseconds / ours.milliseconds, theirs.mebibytes / ours.mebibytes))
                row += " {:.1f} | {:.1f} |".format(*ratios[-1])
            print(row, flush=True)
    if ratios:
        means = map(statistics.geometric_mean, zip(*ratios, strict=True))
        print("| Geometric mean | | | {:.1f} | {:.1f} |".format(*means))


if __name__ == "__main__":
    main()
