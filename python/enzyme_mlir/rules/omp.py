"""The `omp` dialect has no handlers. `prepare/openmp/` rewrites its ops, and refuses the others for these reasons."""

from enzyme_mlir.interfaces.registry import covered, terminators, unsupported


def _named(names: str) -> list[str]:
    return [f"omp.{name}" for name in names.split()]


covered(
    "rewritten",
    *_named("parallel wsloop simd loop_nest sections section single master masked critical barrier flush"),
    *_named("ordered.region atomic.read atomic.write atomic.update atomic.capture"),
    *_named("declare_reduction private critical.declare"),
)
terminators(*_named("terminator yield"))
unsupported("tasks have no fixed order to reverse", *_named("task taskgroup taskloop taskwait taskyield"))
unsupported(
    "offloading is not supported",
    *_named("target target_data target_enter_data target_exit_data target_update target_allocmem target_freemem"),
    *_named("teams distribute workdistribute map.info map.bounds declare_mapper declare_mapper.info"),
)
unsupported("a cancelled region stops at no fixed place", *_named("cancel cancellation_point"))
unsupported("the threads of a derivative keep no variables between regions", *_named("threadprivate"))
unsupported("an iteration cannot wait for another", *_named("ordered scan"))
unsupported(
    "it must be lowered to the other directives first",
    *_named("loop workshare workshare.loop_wrapper canonical_loop new_cli tile unroll_heuristic allocate_dir"),
)
