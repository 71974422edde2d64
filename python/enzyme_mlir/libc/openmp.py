"""The calls that stand for OpenMP in a derivative, from the front end that makes them to the back end."""

PREFIX = "enzyme.omp_"
"""Starts the name of each call."""
REGION = "enzyme.region."
"""Starts the name of a parallel region. It takes a thread's number and the size of its team first."""

# `prepare/openmp/teams.py` takes these out.
BARRIER = "enzyme.omp_barrier"
CUT = "enzyme.omp_cut"
"""A barrier that the program does not need. It keeps what must run in turn from holding up the rest."""
IN_TURN = "enzyme.omp_in_turn"
"""The threads must pass here in the order of their numbers."""
FLUSH = "enzyme.omp_flush"

# `frontend/clang/runtime/team.c` defines these.
TEAM_SIZE = "enzyme.omp_team_size"
"""Takes what a `num_threads` clause asks for, or 0."""
ALONE = "enzyme.omp_alone"
"""Stops the program if the calling thread is one of several in a team."""
LOCK = "enzyme.omp_lock"
"""Takes the name of a critical section, or null for an atomic update."""
UNLOCK = "enzyme.omp_unlock"


# The program itself may call these.
THREAD, THREADS, MAX_THREADS = "omp_get_thread_num", "omp_get_num_threads", "omp_get_max_threads"
SETTERS = tuple(f"omp_set_{name}{end}" for name in ("num_threads", "nested", "max_active_levels") for end in ("", "_"))
"""The functions by which a program changes the size of its teams."""


def is_region(name: str) -> bool:
    """Whether the function of this name is a parallel region."""
    return name.startswith(REGION)
