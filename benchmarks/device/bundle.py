"""Builds the device tests and the benchmark as one archive, for a machine that has a GPU and none of our dependencies.

    python benchmarks/device/bundle.py gpu.tar.xz [CASE ...]          here
    tar xf gpu.tar.xz && gpu/run test && gpu/run benchmark            there

It holds the exported libraries, their arguments, and samples of what the host's back end computes from those. To keep
it small, an array of floats is a short stretch that repeats.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np

import enzyme_mlir as em
from cases import CASES, Case, with_bad_column
from enzyme_mlir.backend.device import toolkit

HERE = Path(__file__).parent
PERIOD, SAMPLES = 2053, 200
RUNS = {
    **{f"{name}_small": (name, case.small) for name, case in CASES.items() if case.small},
    **{name: (name, case.large) for name, case in CASES.items() if case.large},
    "csr_bounds": ("csr", with_bad_column),
}
"""The library and the arguments of each case of the bundle."""
SCRIPT = """#!/bin/sh
# run test [CASE ...], or run benchmark [CASE ...]. PYTHON names an interpreter that has JAX or PyTorch.
cd "$(dirname "$0")" && ./runner "$@" || exit
if [ "$1" = benchmark ] && command -v "${PYTHON:=python3}" >/dev/null; then echo && "$PYTHON" peers.py; fi
"""


def stored_part(array: np.ndarray) -> np.ndarray:
    """A length that is prime keeps rows, and the halves of a tree, from being alike."""
    return array.ravel()[: PERIOD if array.dtype.kind == "f" else None]


def as_stored(argument):
    return np.resize(stored_part(argument), argument.shape) if isinstance(argument, np.ndarray) else argument


def as_arrays(results) -> list[np.ndarray]:
    return [] if results is None else [*map(np.asarray, results if isinstance(results, tuple) else [results])]


class Bundle:
    def __init__(self, folder: Path) -> None:
        self.folder, self.calls, self.rows, self.for_peers = folder, [], [], {}

    def export(self, library: str, case: Case) -> None:
        for kind, function in (("primal", case.primal("cuda")), ("gradient", case.gradient("cuda"))):
            function.export(self.folder / f"{library}_{kind}.so", name=kind)

    def add(self, name: str, library: str, arguments: list, *, is_timed: bool, fails: bool) -> None:
        case, failure = CASES[library], "NULL"
        given = [*map(as_stored, case.with_adjoint(arguments))]
        arrays = [each for each in given if isinstance(each, np.ndarray)]
        try:
            copies = [each.copy() if isinstance(each, np.ndarray) else each for each in given[: len(arguments)]]
            primal, gradient = as_arrays(case.primal("cpu")(*copies)), as_arrays(case.gradient("cpu")(*given))
        except em.ArgumentError as error:
            if not fails:
                raise
            primal, gradient, failure = [np.zeros(())], [given[at] for at in case.wrt], json.dumps(error.message)
        with (self.folder / f"{name}.data").open("wb") as data:
            inputs = ", ".join(
                f"{{{each.nbytes}, {data.write(stored_part(each))}, {each.itemsize}}}" for each in arrays
            )
            functions = [
                f"{{{self._call(library, kind, given[:count], len(arrays))}, {{{self._samples(results, data)}}}}}"
                for kind, results, count in (("primal", primal, len(arguments)), ("gradient", gradient, len(given)))
            ]
        self.rows.append(
            f'{{"{name}", "{library}", {failure}, {int(is_timed)}, {{{inputs}}}, {", ".join(functions)}}},'
        )
        layouts = [[a.dtype.name, len(stored_part(a)), a.shape] if isinstance(a, np.ndarray) else a for a in given]
        self.for_peers[name] = {"arguments": layouts, "wrt": case.wrt, "norms": [*map(np.linalg.norm, gradient)]}

    @staticmethod
    def _samples(results: list[np.ndarray], data) -> str:
        rows = []
        for each in results:
            stride = each.size // SAMPLES | 1
            stored = data.write(each.ravel()[::stride].astype(np.float64))
            rows.append(f"{{{each.nbytes}, {stored}, {each.itemsize}, {stride}}}")
        return ", ".join(rows) or "{0}"

    def _call(self, library: str, kind: str, given: list, first_result: int) -> str:
        """Define a C function that calls the library as its header says, with these scalars and sizes."""
        header = re.sub(r"/\*.*?\*/", "", (self.folder / f"{library}_{kind}.h").read_text(), flags=re.S)
        parameters = re.findall(rf"{kind}\((.*)\);", header, re.S)[0]
        passed, remaining, arrays = [], iter(given), 0
        for name in re.findall(r"\b(?:in|out)_\w+", parameters):
            if name.startswith("out_"):
                passed.append(f"arrays[{first_result + int(name.removeprefix('out_'))}]")
            elif axis := re.search(r"_size(\d+)$", name):
                passed.append(latest.shape[int(axis[1])])  # noqa: F821 (a size follows its array)
            elif isinstance(latest := next(remaining), np.ndarray):
                passed.append(f"arrays[{arrays}]")
                arrays += 1
            else:
                passed.append(latest)
        name, call = f"call_{len(self.calls)}", f"((void (*)({parameters}))function)({', '.join(map(str, passed))});"
        self.calls.append(f"static void {name}(void *function, void **arrays) {{ {call} }}")
        return name

    def finish(self) -> None:
        table = self.folder / "cases.h"
        table.write_text("\n".join([*self.calls, "static const Case cases[] = {", *self.rows, "{0}};", ""]))
        compiler, includes = shlex.split(os.environ.get("CC") or "cc"), ["-I", self.folder, "-I", toolkit.headers()]
        subprocess.run(
            [*compiler, *includes, HERE / "runner.c", "-ldl", "-lm", "-o", self.folder / "runner"], check=True
        )
        table.unlink()
        (self.folder / "peers.json").write_text(json.dumps(self.for_peers))
        shutil.copy(HERE / "peers.py", self.folder)
        shutil.copy(HERE.parent / "kernels" / "__init__.py", self.folder / "kernels.py")
        (self.folder / "run").write_text(SCRIPT)
        (self.folder / "run").chmod(0o755)


def build(archive: Path, names: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        bundle = Bundle(Path(folder))
        for library in dict.fromkeys(RUNS[name][0] for name in names):
            bundle.export(library, CASES[library])
        for name in names:
            library, inputs = RUNS[name]
            arguments = inputs(np.random.default_rng(0))
            bundle.add(name, library, arguments, is_timed=name == library, fails=inputs is with_bad_column)
        bundle.finish()
        os.chmod(folder, 0o755)
        with tarfile.open(archive, "w:xz") as packed:
            packed.add(folder, archive.name.partition(".")[0])


if __name__ == "__main__":
    if len(sys.argv) < 2 or not {*sys.argv[2:]} <= {*RUNS}:
        sys.exit(f"{__doc__}\nThe cases are {', '.join(RUNS)}.")
    build(Path(sys.argv[1]), sys.argv[2:] or [*RUNS])
    print(f"{sys.argv[1]}: {os.path.getsize(sys.argv[1]) >> 10} KiB")
