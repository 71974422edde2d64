"""NPBench's NumPy programs, unedited: our gradients against JAX's, and our primals against Numba's.

    python benchmarks/npbench.py PATH_TO_A_CHECKOUT [NAME...]

It only reads the checkout. JAX and Numba must be importable. `docs/performance.md` has the method.
"""

# ruff: noqa: E402

import os

os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # Before any library counts the cores.

import argparse
import copy
import functools
import importlib
import json
import multiprocessing
import pickle
import resource
import signal
import statistics
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np

PRESET = "S"
SECONDS, BYTES = 90, 12 * 2**30
"""For one contender on one program, compilation included."""
SAMPLED_CELLS = 4096
STEPS = (1e-6, 1e-8, 1e-4, 1e-10, 1e-3, 1e-12)
"""Of finite differences. Some of the programs are chaotic, or nearly singular."""


def leaves(result) -> list:
    return [] if result is None else list(result) if isinstance(result, tuple | list) else [result]


def is_floating(value) -> bool:
    return np.asarray(value).dtype.kind in "fc"


def agree(found, expected, floor: float = 0.0) -> bool:
    """To a relative error in the norm that suits the precision. Both may have NaNs and infinities in the same cells."""
    found, expected = np.asarray(found), np.asarray(expected)
    if found.shape != expected.shape or not is_floating(expected):
        return np.array_equal(found, expected)
    finite, tolerance = np.isfinite(expected), 1e-3 if np.finfo(expected.dtype).bits == 32 else 1e-6
    if not finite.all():
        return np.array_equal(finite, np.isfinite(found)) and agree(found[finite], expected[finite], floor)
    return bool(np.linalg.norm(found - expected) <= tolerance * (np.linalg.norm(expected) + floor))


def sum_of(output):
    return output.real.sum() + output.imag.sum() if output.dtype.kind == "c" else output.sum()


@dataclass
class Program:
    checkout: Path
    name: str

    @functools.cached_property
    def info(self) -> dict:
        return json.loads((self.checkout / "bench_info" / f"{self.name}.json").read_text())["benchmark"]

    def module(self, suffix: str = ""):
        folder = self.info["relative_path"].replace("/", ".")
        return importlib.import_module(f"npbench.benchmarks.{folder}.{self.info['module_name']}{suffix}")

    def function(self, suffix: str):
        return getattr(self.module(f"_{suffix}"), self.info["func_name"])

    @functools.cached_property
    def arguments(self) -> list:
        values = dict(self.info["parameters"][PRESET])
        if init := self.info.get("init"):
            made = getattr(self.module(), init["func_name"])(*(values[name] for name in init["input_args"]))
            values.update(zip(init["output_args"], leaves(made), strict=True))
        return [values[name] for name in self.info["input_args"]]

    @functools.cached_property
    def expected(self) -> tuple[list, list]:
        """NumPy's results, and the arguments as it leaves them."""
        after = copy.deepcopy(self.arguments)
        results = leaves(self.function("numpy")(*after))
        pairs = zip(self.arguments, after, strict=True)
        return results, [old if np.array_equal(old, new) else new for old, new in pairs]

    @property
    def changed(self) -> list[int]:
        """The arguments that change. If none does, since they are a fixed point, those that NPBench calls outputs."""
        pairs = enumerate(zip(self.arguments, self.expected[1], strict=True))
        changed = [at for at, (before, after) in pairs if isinstance(before, np.ndarray) and after is not before]
        return changed or [*map(self.info["input_args"].index, self.info["output_args"])]

    @property
    def wrt(self) -> tuple[int, ...]:
        return tuple(at for at, argument in enumerate(self.arguments) if is_floating(argument))

    @property
    def outputs(self) -> list[int]:
        """Positions among the results and then the arguments: the floating results, or else what is changed."""
        results, after = self.expected
        returned = [at for at, result in enumerate(results) if is_floating(result)]
        return returned or [len(results) + at for at in self.changed if is_floating(after[at])]

    def total(self):
        """The function that is differentiated."""
        kernel, outputs, count = self.function("numpy"), tuple(self.outputs), len(self.expected[0])

        def total(*arguments):
            result = kernel(*arguments)
            everything = (*(() if count == 0 else (result,) if count == 1 else result), *arguments)
            so_far = 0.0
            for at in outputs:
                so_far += sum_of(everything[at])
            return so_far

        return total

    def best_seconds(self, function, arguments=None) -> tuple[float, object, list]:
        """Also the result of the first call, which is not timed, and the arguments as that left them."""
        original = self.arguments if arguments is None else arguments
        restored = self.changed if arguments is None else []
        given = [each.copy() if at in restored else each for at, each in enumerate(original)]
        result = copy.deepcopy(function(*given)) if arguments is None else function(*given)
        after, times = [each.copy() if at in restored else each for at, each in enumerate(given)], []
        while sum(times) < (1 if len(times) < 3 else 0.15) and len(times) < 200:
            for at in restored:
                given[at][...] = original[at]
            start = time.process_time()
            function(*given)
            times.append(time.process_time() - start)
        return min(times), result, after


def sampled(gradient) -> np.ndarray:
    """Cells from all over it, and the mean magnitude of all."""
    cells = np.ravel(gradient)
    chosen = np.random.default_rng(0).integers(0, cells.size, min(4 * cells.size, SAMPLED_CELLS))
    return np.append(cells[chosen], np.abs(cells).mean(dtype=float)).astype(cells.dtype)


def numba_primal(program: Program) -> dict:
    function = program.function("numba_n")
    function.enable_caching()
    warnings.simplefilter("ignore")
    return {"seconds": program.best_seconds(function)[0]}


def jax_gradient(program: Program) -> dict:
    import jax

    # Under a twin's own `jit` the counts of its loops are traced, and JAX cannot reverse such loops.
    with mock.patch("jax.jit", lambda function, **_: function):
        twin = program.function("jax")
    everything = [*program.expected[0], *program.expected[1]]
    is_array = [isinstance(each, np.ndarray) or is_floating(each) for each in program.arguments]

    def results(*traced):
        pairs = zip(traced, program.arguments, is_array, strict=True)
        return leaves(twin(*(each if is_traced else constant for each, constant, is_traced in pairs)))

    def total(*traced):
        found = results(*traced)
        return sum(sum_of(found[at]) for at in outputs)

    placed = jax.device_put(program.arguments)
    outputs = [at for at, each in enumerate(jax.eval_shape(results, *placed)) if each.dtype.kind in "fc"]
    if len(outputs) > len(program.outputs):  # A few twins also return an input, or their working arrays.
        values = jax.jit(results)(*placed)
        outputs = [next(at for at in outputs if agree(values[at], everything[ours])) for ours in program.outputs]
    if not outputs:
        raise ValueError("the twin returns no floats")
    gradient = jax.jit(jax.grad(total, program.wrt))
    seconds, found, _ = program.best_seconds(lambda *given: jax.block_until_ready(gradient(*given)), placed)
    return {"seconds": seconds, "samples": [sampled(np.conj(each)) for each in found]}


def our_primal(program: Program) -> dict:
    import enzyme_mlir as em

    seconds, result, after = program.best_seconds(em.jit(program.function("numpy")))
    pairs = zip([*leaves(result), *after], [*program.expected[0], *program.expected[1]], strict=True)
    return {"seconds": seconds, "is_right": all(found is wanted or agree(found, wanted) for found, wanted in pairs)}


def our_gradient(program: Program, by_jax: dict) -> dict:
    import enzyme_mlir as em

    seconds, found, _ = program.best_seconds(em.grad(program.total(), wrt=program.wrt))
    pairs = list(zip(map(sampled, found), by_jax.get("samples", ()), strict=False))
    # The sum of a softmax is constant, so its gradient is nothing but rounding.
    if pairs and all(np.isfinite(ours).all() and agree(ours, theirs, floor=1e-3) for ours, theirs in pairs):
        return {"seconds": seconds, "is_right": True, "oracle": "JAX"}
    return {"seconds": seconds, "is_right": matches_differences(program, found), "oracle": "differences"}


def matches_differences(program: Program, gradients) -> bool:
    """Along one random direction, by NumPy in double precision, for the best of a few steps."""
    rng, total = np.random.default_rng(0), program.total()
    start = {at: np.asarray(program.arguments[at]) * np.float64(1) for at in program.wrt}
    direction = {at: np.abs(each).mean() * rng.normal(size=each.shape) for at, each in start.items()}
    direction = {at: each * (1 + 0.5j if start[at].dtype.kind == "c" else 1) for at, each in direction.items()}
    slope = sum(np.vdot(gradient, direction[at]).real for at, gradient in zip(program.wrt, gradients, strict=True))

    def moved(step: float) -> float:
        given = enumerate(copy.deepcopy(program.arguments))
        try:
            return total(*(start[at] + step * direction[at] if at in start else each for at, each in given))
        except np.linalg.LinAlgError:  # The step is too long.
            return np.nan

    tolerance = 1e-2 if any(np.asarray(each).dtype == np.float32 for each in program.arguments) else 1e-5
    differences = ((moved(step) - moved(-step)) / (2 * step) for step in STEPS)
    return any(abs(difference - slope) <= tolerance * abs(difference) for difference in differences)


def in_own_process(contender, *arguments) -> dict:
    """It has `seconds`, or else `failure`."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def run() -> None:
        signal.alarm(SECONDS)  # A limit on processor time would make its clock coarse.
        resource.setrlimit(resource.RLIMIT_DATA, (BYTES, BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        try:
            sender.send(contender(*arguments))
        except Exception as error:
            sender.send({"failure": f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:200]}"})

    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        child.join()
        return {"failure": "out of time" if child.exitcode == -signal.SIGALRM else f"exit code {child.exitcode}"}
    finally:
        child.join()


@functools.cache
def import_peers(cache: Path) -> None:
    os.environ["NUMBA_CACHE_DIR"] = str(cache / "numba")
    importlib.import_module("numba")
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_compilation_cache_dir", str(cache / "jax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def peers_of(program: Program, cache: Path, *, may_reuse: bool) -> dict:
    """A peer that has failed before is not tried again, since no cache of its own keeps a failure."""
    path = cache / f"{program.name}.pickle"
    found = pickle.loads(path.read_bytes()) if path.exists() else {}
    for peer in [numba_primal, *[jax_gradient] * bool(program.wrt and program.outputs)]:
        if peer.__name__ not in found or not (may_reuse or "failure" in found[peer.__name__]):
            import_peers(cache)
            found[peer.__name__] = in_own_process(peer, program)
    path.write_bytes(pickle.dumps(found))
    return found


def columns(peer: dict, ours: dict, ratios: list[float]) -> list[str]:
    def milliseconds(result: dict) -> str:
        if "seconds" not in result:
            return "fails" if result else "-"
        return f"{1e3 * result['seconds']:.3g}" + ("" if result.get("is_right", True) else " (differs)")

    is_compared = "seconds" in peer and ours.get("is_right")
    if is_compared:
        ratios.append(peer["seconds"] / ours["seconds"])
    return [milliseconds(peer), milliseconds(ours), f"{ratios[-1]:.2f}" if is_compared else "-"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), f"npbench-{os.getuid()}"))
    parser.add_argument("--reuse-peers", action="store_true", help="take the peers' times from the last run")
    parser.add_argument("--only", choices=("peers", "primals", "gradients"))
    options = parser.parse_intermixed_args()
    options.cache.mkdir(mode=0o700, exist_ok=True)
    if options.cache.stat().st_uid != os.getuid():
        sys.exit(f"{options.cache} belongs to another user")
    sys.dont_write_bytecode = True
    sys.path[0] = str(options.checkout)  # This folder would make `npbench` mean this file.
    for module in ("backend.lowering.pipeline", "frontend.python.translation"):
        importlib.import_module(f"enzyme_mlir.{module}")

    names = options.names or sorted(path.stem for path in (options.checkout / "bench_info").glob("*.json"))
    primals, gradients, failures, right = [], [], [], 0
    print("| Program | Numba, ms | Our primal | Numba / ours | JAX, ms | Our gradient | JAX / ours | Checked by |")
    print("|---|--:|--:|--:|--:|--:|--:|---|")
    for program in (Program(options.checkout, name) for name in names):
        has_gradient = bool(program.wrt and program.outputs)
        found = peers_of(program, options.cache, may_reuse=options.reuse_peers)
        if options.only in (None, "primals"):
            found["our_primal"] = in_own_process(our_primal, program)
        if options.only in (None, "gradients") and has_gradient:
            found["our_gradient"] = in_own_process(our_gradient, program, found["jax_gradient"])
        numba, primal, jax, gradient = (
            found.get(name, {}) for name in ("numba_primal", "our_primal", "jax_gradient", "our_gradient")
        )
        row = [*columns(numba, primal, primals), *columns(jax, gradient, gradients), gradient.get("oracle", "-")]
        print(f"| `{program.name}` | {' | '.join(row)} |", flush=True)
        right += bool(primal.get("is_right") and gradient.get("is_right", not has_gradient))
        failures += [
            f"- `{program.name}`, {who}: {each['failure']}" for who, each in found.items() if "failure" in each
        ]
    print(f"\n{right} of {len(names)} match NumPy, and have the right gradient if they have one.")
    for title, ratios in (("Numba / our primal", primals), ("JAX / our gradient", gradients)):
        if ratios:
            mean, slower = statistics.geometric_mean(ratios), sum(ratio < 1 for ratio in ratios)
            print(f"{title}: a geometric mean of {mean:.2f} over {len(ratios)} programs; {slower} are below 1.")
    print("", *failures, sep="\n")


if __name__ == "__main__":
    main()
