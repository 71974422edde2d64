"""The run-time libraries of `-fsanitize`. Our clang comes without its own, and GCC's have the same interface."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

_FOR_THREADS = Path(__file__).parents[1] / "runtime" / "thread_sanitizer.c"
_LIBRARIES = {"address": "asan", "thread": "tsan", "leak": "lsan"}


def _requested(options: Sequence[str]) -> set[str]:
    names = set[str]()
    for option, _, listed in (each.partition("=") for each in options):
        if option == "-fsanitize":
            names.update(listed.split(","))
        elif option == "-fno-sanitize":
            names = set() if listed == "all" else names - {*listed.split(",")}
    return names


def for_compiling(options: Sequence[str]) -> list[str]:
    """Turn off the checks that GCC's library lacks."""
    return ["-fno-sanitize=function"] if _requested(options) & {"undefined", "function"} else []


def for_linking(options: Sequence[str]) -> list[str]:
    """These words must come first, since the libraries replace functions of the C library."""
    names = _requested(options)
    if not names or names & {"memory", "hwaddress", "fuzzer"} or "-fno-sanitize-link-runtime" in options:
        return []
    libraries = [library for name, library in _LIBRARIES.items() if name in names][:1]
    libraries += ["ubsan"] if names - _LIBRARIES.keys() and "-fsanitize-trap" not in options else []
    linked = [f"-l{library}" for library in libraries]
    missing = ["-x", "c", str(_FOR_THREADS), "-x", "none"] if "thread" in names else []
    return ["-fno-sanitize-link-runtime", "-Wl,--push-state,--no-as-needed", *linked, "-Wl,--pop-state", *missing]
