"""Running a function on an NVIDIA GPU. `docs/device.md` is the manual.

    loops --mapping--> host code with launches --separation--+--> the kernels, as PTX
                                                             +--> the host code, which holds that PTX

Both halves go through `lowering/pipeline.py`, each with its own `Target`. All arrays are on the device.

    mapping/        loops become kernels, after differentiation
    separation      kernels move to a module of their own, and each launch becomes a call
    transfers       what is left of memory in host code: globals, and the scalars that it fetches
    collectives     reductions and shuffles among threads
    targets         the steps of lowering that differ from a processor's
    ptx             the kernels' side of the run-time system, libdevice, and PTX
    entries         the ways in, from Python and from C; `runtime/cuda.c` is behind them
    frames          how Python passes its arguments
    driver          what Python itself asks of the driver, through `cuda-bindings`
    toolkit         the files of NVIDIA's wheels
"""
