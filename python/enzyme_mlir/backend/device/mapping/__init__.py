"""From loops on buffers to kernels. The result is stock MLIR, in which only kernels touch arrays.

    for t in 0..steps:                      for t in 0..steps:                      the host keeps the control flow
        for i: v[i] = f(u[i])                   launch: v[thread] = f(u[thread])    a nest of independent iterations
        u[0] = v[0] + v[1]                      launch, one thread: u[0] = ...      all else that touches memory

Nothing here knows that the code is a derivative. Tapes and shadows are buffers like any other, so they stay on the
device. `pipeline` runs these steps:

totals          let loops carry a maximum or a product that is kept in memory
arranging       reorder a nest, so that each thread adds to cells of its own
winners         cut a search for the place of an extreme into independent chunks
nests           find the loops whose iterations can be threads
launches        turn a nest into a launch, with its totals and atomics; `scratch` gives each thread its buffers
placement       put the rest on the host or in launches of one thread, and pass scalars between launches
"""
