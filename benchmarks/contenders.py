"""One measurement in a process of its own: `contenders.py CONTENDER KERNEL PEER` pickles it to stdout."""

import importlib
import os
import pickle
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from kernels import KERNELS, Kernel


def best_seconds(call, budget: float = 0.5) -> float:
    times, start = [], time.perf_counter()
    while len(times) < 3 or time.perf_counter() - start < budget:
        before = time.perf_counter()
        call()
        times.append(time.perf_counter() - before)
    return min(times)


def timed(gradient) -> dict:
    # Lists, since the peers' NumPy need not read this one's pickles.
    return {"gradient": [np.asarray(each).tolist() for each in gradient()], "seconds": best_seconds(gradient)}


def with_shadows(kernel: Kernel) -> tuple[list, list[np.ndarray]]:
    """The arguments in Enzyme's convention, and the shadows among them."""
    arguments = kernel.arguments()
    shadows = {position: np.zeros_like(arguments[position]) for position in kernel.wrt}
    for position in sorted(shadows, reverse=True):
        arguments.insert(position + 1, shadows[position])
    return arguments, list(shadows.values())


def peak_bytes(kernel: Kernel, derivative: str) -> int:
    import plain

    heap = plain.Heap()
    plain.compile_entry(derivative, with_shadows(kernel)[0], heap)()
    return heap.peak + plain.fixed_stack_bytes(derivative)


def differentiated(kernel: Kernel, *command: str | Path) -> str:
    import plain

    request = plain.with_entry(kernel, kernel.wrt)
    return subprocess.run(command, input=request, stdout=subprocess.PIPE, text=True, check=True).stdout


def jax(kernel: Kernel, _peer: str) -> dict:
    import jax

    jax.config.update("jax_enable_x64", True)
    arguments = [each if isinstance(each, int) else jax.device_put(each) for each in kernel.arguments()]
    static = [position for position, each in enumerate(arguments) if isinstance(each, int)]
    gradient = jax.jit(jax.grad(lambda *given: kernel.twin(jax, jax.numpy, *given), kernel.wrt), static_argnums=static)
    return timed(lambda: jax.block_until_ready(gradient(*arguments)))


def upstream(kernel: Kernel, peer: str) -> dict:
    import plain

    derivative = differentiated(kernel, peer, Path(__file__).with_name("upstream_opt.py"))
    arguments, shadows = with_shadows(kernel)
    run = plain.compile_entry(derivative, arguments)

    def gradient() -> list[np.ndarray]:
        for shadow in shadows:
            shadow.fill(0)
        run()
        return shadows

    return timed(gradient) | {"tape": peak_bytes(kernel, derivative)}


def ours(kernel: Kernel, _peer: str) -> dict:
    from enzyme_mlir import load
    from enzyme_mlir.api.customisation import load_rules

    load_rules()
    for module in (
        "enzyme_mlir.backend.lowering.pipeline",
        *(f"mlir.dialects.{name}" for name in ("linalg", "llvm", "vector")),
    ):
        importlib.import_module(module)  # Or the first call would.

    arguments = kernel.arguments()
    start = time.perf_counter()
    gradient = load(kernel.path).grad(kernel.name, wrt=kernel.wrt)
    gradient(*arguments)
    first_call = time.perf_counter() - start
    result = timed(lambda: gradient(*arguments))
    return result | {"ready": first_call - result["seconds"], "working_bytes": gradient.peak_bytes}


def our_threads(kernel: Kernel, _peer: str) -> dict:
    """Each core alone, then both, in short turns: a shared host slows either core by half for seconds at a time."""
    from enzyme_mlir import load

    gradient, arguments = load(kernel.path).grad(kernel.name, wrt=kernel.wrt), kernel.arguments()
    both = os.sched_getaffinity(0)

    def seconds_on(cores: set[int]) -> float:
        os.sched_setaffinity(0, cores)  # The number of threads follows.
        return best_seconds(lambda: gradient(*arguments), 0.05)

    gains = [statistics.mean(seconds_on({core}) for core in both) / seconds_on(both) for _ in range(15)]
    return timed(lambda: gradient(*arguments)) | {"gains": gains}


def our_primal(kernel: Kernel, _peer: str) -> dict:
    from enzyme_mlir import load

    function, arguments = load(kernel.path).function(kernel.name), kernel.arguments()
    return {"seconds": best_seconds(lambda: function(*arguments))}


def our_tape(kernel: Kernel, _peer: str) -> dict:
    if "tensor<" in kernel.path.read_text():  # Bufferization, and not the differentiator, decides their memory.
        return {}
    derivative = differentiated(kernel, Path(sys.executable).with_name("enzyme-opt"), "--enzyme-pipeline")
    return {"tape": peak_bytes(kernel, derivative)}


def tiny_call(kernel: Kernel, _peer: str) -> dict:
    from enzyme_mlir import load

    gradient = load(kernel.path).grad(kernel.name, wrt=kernel.wrt)
    arguments, calls = [each[:4] for each in kernel.arguments()], range(1000)
    return {"seconds": best_seconds(lambda: [gradient(*arguments) for _ in calls]) / len(calls)}


def warm_up(kernel: Kernel, _peer: str) -> dict:
    """Put the run-time system in the cache: it is compiled once per installation, and not once per kernel."""
    from enzyme_mlir import get_threads

    return {"threads": get_threads()}


CONTENDERS = {
    each.__name__: each for each in (jax, upstream, ours, our_threads, our_primal, our_tape, tiny_call, warm_up)
}

if __name__ == "__main__":
    contender, name, peer = sys.argv[1:]
    sys.stdout.buffer.write(pickle.dumps(CONTENDERS[contender](KERNELS[name], peer)))
