"""The disk cache saves time, and can never do harm."""

import errno
import os
import signal
import subprocess
import sys
import tempfile

import pytest

import enzyme_mlir as em
from enzyme_mlir.api import compiled, files
from enzyme_mlir.backend import cache
from enzyme_mlir.interfaces.registry import MODELS, Model

SQUARE = "func.func @f(%x: f64) -> f64 { %y = arith.mulf %x, %x : f64\n return %y : f64 }"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ENZYME_MLIR_CACHE", str(tmp_path / "with space"))
    return tmp_path / "with space"


def in_children(count, work):
    """The exit codes of forked processes that run `work` at once."""
    children = []
    for _ in range(count):
        if (child := os.fork()) == 0:
            status = 1
            try:
                status = 0 if work() else 2
            finally:
                os._exit(status)
        children.append(child)
    return [os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) for child in children]


def test_code_is_compiled_again_only_when_something_changes(folder, monkeypatch):
    compilations, compile_ = [], compiled.compile_entry
    monkeypatch.setattr(
        compiled, "compile_entry", lambda *what, **how: compilations.append(1) or compile_(*what, **how)
    )
    assert em.parse(SQUARE).function("f")(3.0) == em.parse(SQUARE).function("f")(3.0) == 9
    assert len(compilations) == 1
    assert em.parse(SQUARE.replace("mulf", "addf")).function("f")(3.0) == 6
    em.parse(SQUARE, strict=True).function("f")
    monkeypatch.setattr(cache, "_compiler", lambda: "another version, or another processor")
    em.parse(SQUARE).function("f")
    assert len(compilations) == 4


def test_another_process_finds_the_code(folder):
    script = f"import sys, enzyme_mlir as em; print(em.parse({SQUARE!r}).function('f')(3.0), *sys.modules)"
    first, second = (subprocess.check_output([sys.executable, "-c", script], text=True).split() for _ in range(2))
    assert first[0] == second[0] == "9.0"
    assert {"enzyme_mlir.rules", "enzyme_mlir.backend.lowering.pipeline"} <= {*first} - {*second}


def test_a_new_rule_is_never_answered_from_the_cache(folder, monkeypatch):
    program = em.parse(SQUARE)
    assert program.grad("f")(3.0) == 6
    monkeypatch.setitem(MODELS, "arith.mulf", Model(describe=lambda op, facts: None, inactive=True))
    assert program.grad("f")(3.0) == em.parse(SQUARE).grad("f")(3.0) == 0


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-1], lambda data: data[:-1] + b"?", lambda data: b"E" + data[1:]]
)
def test_a_damaged_entry_is_rebuilt(folder, damage):
    cache.cached(("key",), lambda: b"first")
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.cached(("key",), lambda: b"second") == b"second"
    assert cache.cached(("key",), lambda: b"third") == b"second"


def test_the_longest_unused_entries_make_way(folder, monkeypatch):
    monkeypatch.setenv("ENZYME_MLIR_CACHE_BYTES", "3500")
    folder.mkdir()
    (folder / "notes.txt").write_bytes(bytes(5000))
    for key in "abc":
        cache.cached((key,), lambda: bytes(1000))
        for entry in folder.iterdir():
            os.utime(entry, (0, entry.stat().st_mtime - 10))
    for key in "ad":
        cache.cached((key,), lambda: bytes(1000))
    assert [cache.cached((key,), lambda: b"") != b"" for key in "acdb"] == [True, True, True, False]
    assert (folder / "notes.txt").exists()


def test_a_folder_that_cannot_be_written_is_no_obstacle(folder):
    folder.write_text("a file is in the way")
    assert cache.cached(("key",), lambda: b"made") == b"made"


def test_a_read_only_folder_still_serves_its_entries(folder, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    cache.cached(("old",), lambda: b"kept")
    monkeypatch.setattr(os, "utime", refuse)
    monkeypatch.setattr(tempfile, "mkstemp", refuse)
    assert [cache.cached((key,), lambda: b"made") for key in ("old", "new")] == [b"kept", b"made"]


def test_a_full_disk_leaves_nothing_behind(folder, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "replace", refuse)
    assert cache.cached(("key",), lambda: b"made") == b"made"
    assert not list(folder.iterdir())


def test_a_process_killed_while_writing_leaves_no_entry(folder):
    def die_before_renaming():
        os.replace = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
        cache.cached(("key",), lambda: b"first")

    assert in_children(1, die_before_renaming) == [-signal.SIGKILL]
    assert cache.cached(("key",), lambda: b"second") == b"second"


def test_a_process_killed_while_writing_leaves_a_users_file_as_it_was(tmp_path):
    def die_before_renaming():
        os.replace = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
        files.write({tmp_path / "out": b"new"})

    files.write({tmp_path / "out": b"precious"})
    assert in_children(1, die_before_renaming) == [-signal.SIGKILL]
    assert (tmp_path / "out").read_bytes() == b"precious"


def test_processes_fill_and_evict_one_cache_together(folder, monkeypatch):
    monkeypatch.setenv("ENZYME_MLIR_CACHE_BYTES", "50000")

    def churn():
        contents = [bytes([number % 20]) * 10_000 for number in range(200)]
        return all(cache.cached((content[0],), lambda content=content: content) == content for content in contents)

    assert in_children(3, churn) == [0, 0, 0]


def test_a_forked_child_calls_and_compiles(folder):
    program = em.parse(SQUARE + SQUARE.replace("@f", "@g"))
    square = program.function("f")
    assert in_children(2, lambda: square(2.0) == 4 and program.function("g")(3.0) == 9) == [0, 0]


def test_an_empty_setting_turns_the_cache_off(monkeypatch):
    monkeypatch.setenv("ENZYME_MLIR_CACHE", "")
    assert [cache.cached(("key",), lambda text=text: text) for text in (b"first", b"second")] == [b"first", b"second"]
