"""The definitions of NumPy's, SciPy's and `math`'s functions, against the real ones and against finite differences.

`Inputs/library.txt` lists the calls. All are translated, and a sample of them is run. `LIBRARY_SAMPLE=1` runs them all,
which takes five minutes.
"""

import ast
import cmath
import inspect
import linecache
import math
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import fft, integrate, linalg, signal, sparse, spatial, special, stats

import enzyme_mlir as em
from enzyme_mlir import dialect
from enzyme_mlir.frontend.python.translation import Request, translate
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS, name_of
from enzyme_mlir.support.errors import InputError
from enzyme_mlir.support.trees import flatten

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

TOOL = runpy.run_path(str(Path(__file__).parents[3] / "tools" / "list-functions"))
TABLE = (Path(__file__).parent / "Inputs" / "library.txt").read_text()
MODULES = {
    "np": np,
    "math": math,
    "cmath": cmath,
    "fft": fft,
    "integrate": integrate,
    "linalg": linalg,
    "special": special,
    "signal": signal,
    "spatial": spatial,
    "stats": stats,
}
SAMPLE = int(os.environ.get("LIBRARY_SAMPLE", 0))
STEP = 1e-6


def random(generator, shape, kind="f"):
    cells = generator.uniform(-0.95, 0.95, shape)
    return (cells + 1j * random(generator, shape) if kind == "c" else cells)[()]


def variables():
    """Those that are differentiated, and the others."""
    draw = np.random.default_rng(3)
    x, y, p, A, T, S = (random(draw, shape) for shape in (5, 5, 5, (3, 5), (2, 3, 4), (3, 3)))
    z, C, f = random(draw, 5, "c"), random(draw, (3, 3), "c"), random(draw, 5).astype(np.float32)
    varied = {"x": x, "y": y, "p": 1.05 + p, "A": A, "T": T, "S": S + 3 * np.eye(3), "z": z, "C": C + 4 * np.eye(3)}
    g, h = np.array([0.5, np.inf, -np.inf, np.nan, 0]), np.array([0.5, np.nan, -1, np.nan, 2])
    return varied | {"s": 0.7}, {"n": 3, "i": np.array([1, 0, 4, 1, 2]), "f": f, "g": g, "h": h, "e": np.zeros(0)}


VARIED, FIXED = variables()
ARGUMENTS = (*VARIED.values(), *FIXED.values())


def groups():
    """A line that is only a tuple of calls counts as so many."""
    found = {}
    for line in filter(None, TABLE.splitlines()):
        if line.startswith("["):
            calls = found[line[1:-1]] = []
        elif not line.startswith("#"):
            first, *others = ast.parse(line).body
            calls += map(ast.unparse, first.value.elts) if not others and isinstance(first.value, ast.Tuple) else [line]
    return found


GROUPS = groups()


def function_of(calls):
    """It takes `ARGUMENTS`, and gives the result of each call by its text."""
    lines = [f"def calls({', '.join([*VARIED, *FIXED])}):\n", "    results = {}\n"]
    for call in calls:
        *statements, last = call.split("; ")
        lines += [f"    {each}\n" for each in [*statements, f"results[{call!r}] = {last}"]]
    source = "".join([*lines, "    return results\n"])
    name = f"<calls {hash(source)}>"
    linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
    exec(compile(source, name, "exec"), namespace := dict(MODULES))
    return namespace["calls"]


def batches(every, *, only_smooth=False):
    """Calls to compile together."""
    chosen = {name: calls for name, calls in GROUPS.items() if not (only_smooth and name.endswith("!"))}
    if SAMPLE:
        return [pytest.param(calls[::SAMPLE], id=name) for name, calls in chosen.items()]
    return [pytest.param([call for calls in chosen.values() for call in calls][::every], id="sample")]


def assert_same(found, expected):
    for call in expected:
        for ours, theirs in zip(flatten(found[call])[0], flatten(expected[call])[0], strict=True):
            ours, theirs = np.asarray(ours), np.asarray(theirs)
            if ours.dtype == int and not ours.ndim and theirs.dtype.kind in "iu":  # A `Program` gives an `int`.
                ours = ours.astype(theirs.dtype)
            assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), call
            assert_allclose(
                ours, theirs, *((1e-5, 1e-7) if theirs.dtype.char in "fF" else (1e-11, 1e-14)), err_msg=call
            )


@pytest.mark.parametrize("calls", batches(13))
def test_values(calls):
    function = function_of(calls)
    assert_same(em.jit(function, tuned=bool(SAMPLE))(*ARGUMENTS), function(*ARGUMENTS))


@pytest.mark.parametrize("calls", batches(41))
def test_values_when_no_size_is_assumed(calls):
    function = function_of(calls)
    with dialect.new_context():
        translation = translate(Request(function, ARGUMENTS, {}, may_assume=False))
        compiled = em.load(translation.module, tuned=False).function("main")
    assert_same(translation.result.rebuild(iter(compiled(*ARGUMENTS))), function(*ARGUMENTS))


def check_gradients(calls):
    """One pullback for each call, along one direction."""
    function, draw = function_of(calls), np.random.default_rng(0)
    directions = [random(draw, np.shape(each), np.asarray(each).dtype.kind) for each in VARIED.values()]
    above, below = (
        function(*(x + step * d for x, d in zip(VARIED.values(), directions, strict=True)), *FIXED.values())
        for step in (STEP, -STEP)
    )
    with dialect.new_context():
        program = em.load(translate(Request(function, ARGUMENTS, {})).module, tuned=False)
    vjp = program.vjp("main", tuple(range(len(VARIED))))

    def floats(result):
        return [each for each in map(np.asarray, flatten(result)[0]) if each.dtype.kind in "fc"]

    seeds = {call: [random(draw, x.shape, x.dtype.kind).astype(x.dtype) for x in floats(above[call])] for call in above}
    for call in seeds:
        gradient = vjp(*ARGUMENTS)[1](*(seed * (other == call) for other in seeds for seed in seeds[other]))
        changes = [(up - down) / (2 * STEP) for up, down in zip(floats(above[call]), floats(below[call]), strict=True)]
        expected = sum(map(np.vdot, seeds[call], changes)).real
        assert sum(map(np.vdot, gradient, directions)).real == pytest.approx(expected, rel=2e-6, abs=2e-6), call


@pytest.mark.parametrize("calls", batches(47, only_smooth=True))
def test_gradients(calls):
    check_gradients(calls)


def test_a_nan_that_is_thrown_away_does_not_reach_the_gradient():
    check_gradients(GROUPS["missing data"][11:])


def test_nor_does_it_reach_the_hessian_or_hide_a_slope_there():
    hessian = em.hessian(lambda x: np.sum(np.where(x > 0, np.log(x) / x, 0)) ** 2, tuned=False)
    assert_allclose(hessian(np.array([1.0, 0, -1])), np.diag([2.0, 0, 0]))


def test_nor_does_an_exponential_that_overflows_spoil_a_tangent():
    x = np.array([-0.8, -0.705, 0.0, 0.8])
    slopes = em.jvp(lambda x: 1 / (1 + np.exp(-1000 * x)), tuned=False)(x, np.ones(4))[1]
    assert_allclose(slopes, [0, 0, 250, 0], atol=1e-200)


def test_short_and_long_rows_are_sorted_stably():
    order = em.jit(lambda *rows: [np.argsort(row, stable=True) for row in rows], tuned=False)
    odd = [0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 5e-324, -5e-324, 1, -1, 1 + 2e-16, 3e200]
    for size in (0, 1, 40, 700):
        draw = np.random.default_rng(size)
        rows = draw.choice(odd, size), draw.integers(-3, 3, size) << 61, draw.integers(0, 2**64, size, np.uint64)
        np.testing.assert_equal(order(*rows), [np.argsort(row, stable=True) for row in rows])


def test_sparse_matrices_are_operators_that_are_read_at_each_call():
    def smooth(x, matrices):
        for A in matrices:
            for _ in range(2):
                x = x - 0.1 * A.T @ np.tanh(A.dot(x)) + (A @ x) @ (-A / 9)
        return x.sum() + np.sum((matrices[0] * np.outer(x, x)) ** 2)

    slope, draw = em.value_and_grad(smooth, tuned=False), np.random.default_rng(0)
    for shape in ((3, 5), (3, 5), (6, 4)):
        dense, x, step = np.triu(random(draw, shape), -1), random(draw, shape[1]), STEP * random(draw, shape[1])
        matrices = [kind(dense) for kind in (sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.dia_array)]
        value, gradient = slope(x, matrices)
        assert_allclose(value, smooth(x, matrices))
        assert_allclose(2 * gradient @ step, smooth(x + step, matrices) - smooth(x - step, matrices), rtol=1e-6)


def test_a_function_may_be_vectorized_outside():
    ramp = np.vectorize(lambda v: v * v if v > 0 else 0, otypes=[float])
    assert_allclose(em.grad(lambda x: ramp(x).sum(), tuned=False)(np.array([-1.0, 3])), [0, 6])


def test_every_call_is_translated_and_none_always_raises():
    for calls in GROUPS.values():
        with dialect.new_context():
            translation = translate(Request(function_of(calls), ARGUMENTS, {}))
            assert translation.module.operation.verify()
            assert len(translation.result.children) == len({*calls})


def test_the_table_has_a_call_of_every_definition():
    owners = {"Ufuncs": "np.", "Methods": ".", "Attributes": ".", "`scipy.fft`": "fft."}
    missing = [
        prefix + name
        for title, names in TOOL["names"]().items()
        for prefix in [owners.get(title, title.strip("`").removeprefix("scipy.") + ".")]
        for name in names
        if not re.search(rf"{re.escape(prefix + name)}\b", TABLE)
    ]
    assert set(missing) == {"np.errstate", "special.jn", "special.psi"}  # For `with`; `jv` and `digamma` again.


def _may_be_at(place, name, parameters):
    return any(
        each.name == name or each.kind in (each.POSITIONAL_ONLY, each.VAR_POSITIONAL)
        for each in [*parameters.values()][place:][:1]
    )


def test_positions_and_defaults_of_parameters_are_the_real_ones():
    faults = []
    for function, definition in DEFINITIONS.items():
        if not name_of(function).startswith("np.") or not inspect.isfunction(inspect.unwrap(function)):
            continue
        ours, theirs = (inspect.signature(each).parameters for each in (definition, function))
        for place, (name, parameter) in enumerate(ours.items()):
            is_placed = parameter.kind is not parameter.POSITIONAL_OR_KEYWORD or _may_be_at(place, name, theirs)
            real = theirs[name].default if name in theirs else None
            if not is_placed or (type(real) in (bool, int, float, str) and parameter.default != real):
                faults.append(f"{name_of(function)}: {name}")
    assert not faults


def test_the_page_is_up_to_date():
    assert TOOL["PAGE"].read_text() == TOOL["page"](), "run tools/list-functions"


ERRORS = {
    "x[i + 1][0]": IndexError,
    "x[i + 1].shape": IndexError,
    "np.take(x, i - 6)[2:]": IndexError,
    "np.max(e)": ValueError,
    "np.nanargmax(h[1:2])": ValueError,
    "np.concatenate([A, S])": ValueError,
    "np.bincount(i - 1)": ValueError,
    "np.average(x, weights=0 * x)": ZeroDivisionError,
    "np.linalg.inv(0 * S)": np.linalg.LinAlgError,
    "np.linalg.cholesky(-S)": np.linalg.LinAlgError,
    "np.linalg.det(A)": np.linalg.LinAlgError,
    "A.sum(2)": np.exceptions.AxisError,
    "math.sqrt(-s)": ValueError,
    "math.exp(2000 * s)": OverflowError,
}


def test_errors_have_the_classes_of_the_real_ones():
    cases = [f"t = {call} if n == {number} else None" for number, call in enumerate(ERRORS)]
    function = function_of(["; ".join([*cases, "0"])])
    compiled = em.jit(function, tuned=False)
    for number, error in enumerate(ERRORS.values()):
        for each in (function, compiled):
            with pytest.raises(error):
                each(**VARIED, **FIXED | {"n": number})


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        ("np.random.normal(size=n)", r"(?s)np.random.normal.*draw the numbers outside"),
        ("np.linalg.eig(S)", r"(?s)np.linalg.eig.*eigh"),
        ("special.airy(x)", "scipy.special.airy"),
        ("np.linalg.eigh(C)", "eigh of a complex matrix"),
        ("t = 2 * A.T; t.ravel()[0] = 1; t", "another name"),  # NumPy's `ravel` makes a copy of this one.
        ("np.pad(x, 1, 'median')", r"(?s)mode='median'.*'edge'"),
        ("np.sum(x, order=1)", r"(?s)np.sum.*here it takes \(a, axis"),
    ],
)
def test_what_is_missing_is_refused_by_name(call, complaint):
    with pytest.raises(InputError, match=complaint):
        em.jit(function_of([call]))(*ARGUMENTS)


def test_the_library_imports_neither_scipy_nor_the_rules():
    script = (
        "import enzyme_mlir.frontend.python.library, sys; assert not {'scipy', 'enzyme_mlir.rules'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
