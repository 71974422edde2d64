"""From loops on buffers to kernels. The result is stock MLIR, in which only kernels touch arrays.

    for t in 0..steps:                      for t in 0..steps:                      the host keeps the control flow
        for i: v[i] = f(u[i])                   launch: v[thread] = f(u[thread])    a nest of independent iterations
        u[0] = v[0] + v[1]                      launch, one thread: u[0] = ...      all else that touches memory

Nothing here knows that the code is a derivative. Tapes and shadows are buffers like any other, so they stay on the
device. The steps, in order:

arranging       reorder a nest, so that each thread adds to cells of its own
nests           find the loops whose iterations can be threads
launches        turn a nest into a launch, with its totals and atomics; `scratch` gives each thread its buffers
placement       put the rest on the host or in launches of one thread, and pass scalars between launches
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.backend.device.mapping.launches import launch_nests
from enzyme_mlir.backend.device.mapping.placement import place_the_rest
from enzyme_mlir.backend.loops.accumulations import expand_accumulations


def map_to_kernels(function: ir.Operation) -> None:
    """The function's loops must be normal, and its accumulations found, by the first steps of the loop optimiser."""
    with function.location:
        launch_nests(function)
        expand_accumulations(function)
        place_the_rest(function)
