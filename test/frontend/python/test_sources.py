"""The tree of a function is that of the code that Python would run, wherever the function was defined."""

import ast
import doctest
import functools
import importlib.util
import linecache
import py_compile
import runpy
import subprocess
import sys
import zipfile
import zipimport

import pytest

import enzyme_mlir as em
from enzyme_mlir.frontend.python.language.sources import syntax_of

# Bytecode keeps neither the docstring nor the sum, so the tree shows which it was made from.
SOURCE = 'def f(x):\n    "é"\n    return x * (1 + 1)\n'
FROM_SOURCE, FROM_BYTECODE = "'é'; return x * (1 + 1)", "return x * 2"


def text_of(function):
    return "; ".join(map(ast.unparse, syntax_of(function).body)).removesuffix("; return")


def loaded(path, content=None):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return runpy.run_path(str(path))["f"]


@pytest.mark.parametrize(
    "content",
    [
        SOURCE.replace("\n", "\r\n"),
        SOURCE.rstrip(),
        "\f\n# \u2028\n" + SOURCE,
        SOURCE.encode("utf-8-sig"),
        ("# coding: latin-1\n" + SOURCE).encode("latin-1"),
        "import functools\n@(lambda g: g)\n@(lambda g: functools.cache(g).__wrapped__)\n" + SOURCE,
        SOURCE + "g = f\n" + SOURCE.replace("*", "-") + "f = g\n",
    ],
)
def test_files_of_every_form(tmp_path, content):
    assert text_of(loaded(tmp_path / "model.py", content)) == FROM_SOURCE


@pytest.mark.parametrize("edited", [SOURCE.replace("*", "/"), "\n" + SOURCE, "def f(", "\0", None])
def test_a_file_that_changed_after_import(tmp_path, edited):
    function = loaded(path := tmp_path / "model.py", SOURCE)
    path.unlink() if edited is None else path.write_text(edited)
    assert text_of(function) == FROM_BYTECODE


def test_a_file_that_was_loaded_again(tmp_path):
    old = loaded(path := tmp_path / "model.py", SOURCE)
    linecache.getlines(str(path))
    new = loaded(path, SOURCE.replace("*", "**"))
    assert (text_of(new), text_of(old)) == (FROM_SOURCE.replace("*", "**"), FROM_BYTECODE)


def test_a_refusal_says_where_and_why(tmp_path):
    function = loaded(path := tmp_path / "model.py", "def f(x):\n    try:\n        return 1 / x\n    finally: x()")
    path.unlink()
    with pytest.raises(em.InputError, match=r"model.py:3:16: error: cannot read 'f'.*`try`.*\n.*load it again"):
        syntax_of(function)


def test_an_archive_and_a_compiled_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("model.py", SOURCE)
    spec = zipimport.zipimporter(str(tmp_path / "all.zip")).find_spec("model")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    assert text_of(module.f) == FROM_SOURCE

    (path := tmp_path / "model.py").write_text(SOURCE)
    py_compile.compile(path, tmp_path / "model.pyc")
    path.unlink()
    assert text_of(loaded(tmp_path / "model.pyc")) == FROM_BYTECODE


def test_a_doctest():
    example = doctest.DocTestParser().get_doctest(">>> found.append(text_of(lambda: 1 + 1))", {}, "t", None, 0)
    example.globs |= {"found": (found := []), "text_of": text_of}
    doctest.DocTestRunner(verbose=False).run(example)
    assert found == ["return 1 + 1"]


def test_lambdas_on_one_line():
    first, second, third = (lambda x: x + 1), (lambda x: lambda x: x + 2), (lambda x: x + 1)
    assert [*map(text_of, (first, second, second(0)))] == ["return x + 1", "return lambda x: x + 2", "return x + 2"]
    assert syntax_of(first).node.col_offset < syntax_of(third).node.col_offset


def test_a_wrapper_is_not_what_it_wraps():
    @functools.wraps(text_of)
    def twice(x):
        return 2 * text_of(x)

    assert text_of(twice) == "return 2 * text_of(x)"


def test_private_names_are_those_of_the_class():
    class Spring:
        def energy(self, x):
            return self.__stiffness * x

    assert text_of(Spring.energy) == "return self._Spring__stiffness * x"


def test_asserts_are_as_written_under_pytest_and_gone_if_optimised(tmp_path):
    def positive(x):
        assert x > 0, "negative"

    assert text_of(positive) == "assert x > 0, 'negative'"
    (path := tmp_path / "model.py").write_text("def f(x):\n    assert x\n    return __debug__")
    exec(compile(path.read_text(), path, "exec", optimize=1), names := {})
    assert text_of(names["f"]) == "return False"


def test_columns_count_letters(tmp_path):
    function = loaded(tmp_path / "model.py", "def f(θ, x):\n    return θ * θ + x")
    assert syntax_of(function).body[0].value.right.col_offset == len("    return θ * θ + ")


def test_defaults_are_those_of_now():
    def f(x, y=1, *, z):
        pass

    syntax_of(f)
    f.__defaults__, f.__kwdefaults__ = (1, 2), {"z": 3}
    assert ast.unparse(syntax_of(f).node.args) == "x=..., y=..., *, z=..."


SESSION = """\
import numpy as np, enzyme_mlir as em
def f(x, n=3):
    s = 0.0
    for i in range(n):
        if x[i] < 0: continue
        s += np.sum(x[i:] ** 2)
    return s

print(em.grad(f)(np.array([1.0, -2.0, 3.0])), em.grad(lambda x: x * x)(4.0))
"""


@pytest.mark.parametrize("options", [["-i"], ["-c", SESSION]], ids=["prompt", "command"])
def test_gradients_without_a_file(options):
    done = subprocess.run([sys.executable, *options], input=SESSION, capture_output=True, text=True, timeout=120)
    assert done.stdout == "[ 2. -4. 12.] 8.0\n", done.stderr
