"""Tries many seeds and prints a line for each. They run in child processes, so a crash or a hang is a failure too."""

import faulthandler
import multiprocessing
import sys
import time
import traceback

_SECONDS = 120


def _try(attempt, seeds, progress):
    for seed in seeds:
        progress.value = seed
        faulthandler.dump_traceback_later(_SECONDS, exit=True)
        try:
            start = time.process_time()
            words = attempt(seed) or ()
            print("passed", seed, f"in {time.process_time() - start:.1f} s", *words, flush=True)
        except Exception:
            traceback.print_exc(limit=-4)
            sys.exit(1)


def main(attempt):
    """The command line gives the first seed and the count. `attempt(seed)` raises, or returns words for the log."""
    first, count = map(int, sys.argv[1:])
    faulthandler.enable()
    processes, failures = multiprocessing.get_context("fork"), 0
    progress = processes.RawValue("q", first)
    while seeds := range(progress.value, first + count):
        child = processes.Process(target=_try, args=(attempt, seeds, progress), daemon=True)
        child.start()
        child.join()
        if child.exitcode:
            failures += 1
            print("FAILED", progress.value, "with status", child.exitcode, flush=True)
        progress.value += 1
    print(f"{count - failures} of {count} seeds passed")
    sys.exit(failures > 0)
