"""Time gradients side by side: ours, upstream Enzyme-MLIR's and JAX's. `docs/performance.md` gives the method.

python benchmarks/race.py [--peer PYTHON] [--update-docs] [KERNEL...]
"""

import argparse
import math
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import numpy as np
import report
from kernels import KERNELS

HERE = Path(__file__).resolve().parent
PEERS = "enzyme-ad==0.0.16"  # It brings JAX.


def peer_python() -> Path:
    """The peers bring their own MLIR, so they get an environment of their own, of about 1 GB."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "enzyme-mlir-peers"
    python, receipt = home / "bin/python", home / PEERS
    if not receipt.exists():
        print(f"Installing {PEERS} into {home}", file=sys.stderr)
        venv.create(home, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", PEERS], check=True)
        receipt.touch()
    return python


class Race:
    def __init__(self, peer: Path, cache: str, rounds: int) -> None:
        self.peer, self.rounds = peer, rounds
        self.processors = sorted(os.sched_getaffinity(0))
        hidden = ("OPENBLAS_", "ENZYME_MLIR_")
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
        self.environment["ENZYME_MLIR_CACHE"] = cache

    def measure(self, contender: str, kernel: str, cores: int = 1) -> dict:
        """Empty if the contender fails."""
        child = subprocess.run(
            [self.peer if contender == "jax" else sys.executable, HERE / "contenders.py", contender, kernel, self.peer],
            capture_output=True,
            env=self.environment,
            preexec_fn=lambda: os.sched_setaffinity(0, self.processors[-cores:]),
        )
        if child.returncode and contender != "upstream":
            print(f"{contender} fails on {kernel}:\n{child.stderr.decode()}", file=sys.stderr)
        return {} if child.returncode else pickle.loads(child.stdout)

    def row(self, kernel: str) -> report.Row:
        # The first of our runs fills the cache. Contenders take turns, so that a noisy spell hits them alike.
        first = self.measure("ours", kernel)
        entries = [("jax", 1), ("upstream", 1), ("ours", 1), ("our_primal", 1), ("our_threads", 2)]
        runs = {name: [] for name, _ in entries}
        for name, cores in entries * self.rounds:
            runs[name].append(self.measure(name, kernel, cores))
        jax, upstream, ours, primal, threaded = (
            min(results, key=lambda result: result.get("seconds", math.inf)) for results in runs.values()
        )
        if not (jax and agrees(ours, jax) and agrees(threaded, jax)):
            sys.exit(f"{kernel}: our gradient is missing, or differs from JAX's")
        upstream = upstream if agrees(upstream, jax) else {}
        gains = [gain for result in runs["our_threads"] for gain in result.get("gains", [])]
        return report.Row(
            kernel,
            *(result.get("seconds") for result in (primal, jax, upstream, ours)),
            two_core_gain=statistics.median(gains) if len(self.processors) > 1 else None,
            our_tape=self.measure("our_tape", kernel).get("tape"),
            upstream_tape=upstream.get("tape"),
            working_bytes=ours["working_bytes"],
            compile=first["ready"],
            reload=min(result.get("ready", math.inf) for result in runs["ours"]),
        )


def agrees(result: dict, reference: dict) -> bool:
    return bool(result) and all(
        np.shape(got) == np.shape(wanted) and np.allclose(got, wanted, 1e-7, 1e-9 * np.abs(wanted).max())
        for got, wanted in zip(result["gradient"], reference["gradient"], strict=True)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kernels", nargs="*", metavar="KERNEL", help=f"of {', '.join(KERNELS)}; all by default")
    parser.add_argument("--peer", type=Path, help=f"a Python with {PEERS}; by default one is set up")
    parser.add_argument("--rounds", type=int, default=1, help="processes per time, of which the best counts")
    parser.add_argument("--update-docs", action="store_true", help="rewrite the tables and chart in docs/")
    options = parser.parse_args()
    if unknown := [name for name in options.kernels if name not in KERNELS]:
        parser.error(f"no such kernel: {', '.join(unknown)}")

    with tempfile.TemporaryDirectory() as cache:
        race = Race(options.peer or peer_python(), cache, max(options.rounds, 1))
        race.measure("warm_up", "lse")
        rows = []
        for name in options.kernels or KERNELS:
            rows.append(race.row(name))
            print(f"{name}: {rows[-1].lead:.2f} times the best peer", file=sys.stderr)
        tables = report.tables(rows, race.measure("tiny_call", "lse")["seconds"])
    print(tables)
    if options.update_docs:
        report.update_docs(HERE.parent / "docs", tables, report.chart(rows))


if __name__ == "__main__":
    main()
