"""`em.jit`, `em.grad` and the others on Python functions: conventions, the choice of a translation, and errors."""

import ctypes
import dataclasses
import math
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose

import enzyme_mlir as em
from enzyme_mlir.api.functions import function, variants

X = np.array([1.0, 2.0, 3.0])
SCALE, WEIGHTS = 2.0, np.array([1.0, 10.0, 100.0])


@pytest.fixture
def translations(monkeypatch):
    """The requests that reach the front end."""
    requests, translate = [], variants.translate
    monkeypatch.setattr(variants, "translate", lambda request: requests.append(request) or translate(request))
    return requests


def cubes(x, scale=2.0, *, shift=0.0):
    return scale * np.sum(x**3) + shift


def test_each_transformation_follows_the_conventions_of_a_program():
    hessian = np.diag(12 * X)
    assert em.jit(cubes)(X) == 72
    assert_allclose(em.grad(cubes)(X), 6 * X**2)
    assert_allclose(em.jvp(cubes)(X, X), (72, 216))
    assert_allclose(em.vjp(cubes)(X)[1](2.0), 12 * X**2)
    assert_allclose(em.hessian(cubes, sparse=True)(X).toarray(), hessian)
    assert_allclose(em.hvp(cubes)(X, X), hessian @ X)
    assert_allclose(em.batch(cubes, wrt="scale")(X, X), 36 * X)
    assert_allclose(em.jacobian(lambda x: x * x)(X), np.diag(2 * X))


def test_wrt_finds_a_parameter_however_it_is_given():
    gradient = em.grad(cubes, wrt=("shift", 1))
    for _ in range(2):
        assert gradient(X) == gradient(X, 5) == gradient(X, shift=1.0, scale=3.0) == (1, 36)
    with pytest.raises(em.ArgumentError, match=r"wrt='y' must name a parameter of 'cubes' \(x, scale, shift\)"):
        em.grad(cubes, "y")(X)
    with pytest.raises(em.ArgumentError, match="grad has no option 'argnums'"):
        em.grad(cubes, argnums=0)


class Pair(NamedTuple):
    weight: np.ndarray
    count: int


@dataclasses.dataclass
class Model:
    bias: float

    @em.value_and_grad(has_aux=True)
    def loss(self, params, negate):
        total = params["pair"].count * np.sum(params["pair"].weight) + self.bias * params["gain"]
        return -total if negate else total, {"gain": params["gain"]}


def test_a_method_takes_and_gives_trees():
    params = {"pair": Pair(X, 2), "gain": 3.0, "name": "first"}
    for model, negate, sign in [(Model(1.0), False, 1), (Model(1.0), False, 1), (Model(5.0), True, -1)]:
        (value, aux), gradient = pickle.loads(pickle.dumps(model.loss))(params, negate)
        assert (value, aux) == (sign * (12 + 3 * model.bias), {"gain": 3})
        assert (gradient["gain"], gradient["pair"].count, gradient["name"]) == (sign * model.bias, None, None)
        assert_allclose(gradient["pair"].weight, 2 * sign)


def test_a_dataclass_keeps_the_attributes_that_it_has_added():
    @dataclasses.dataclass
    class Grid:
        length: float
        spacing = 1.0

        def __post_init__(self):
            self.spacing = self.length / 4

    assert em.jit(lambda grid: grid.spacing)(Grid(2.0)) == 0.5


def test_jit_gives_numbers_the_classes_that_python_would():
    def numbers(x):
        return x[0], float(x[0]), len(x), x[0] > 0, x.astype(np.int32)[0]

    for _ in range(2):
        assert [*map(type, em.jit(numbers)(X))] == [*map(type, numbers(X))]


def test_a_call_like_an_earlier_one_takes_the_shortcut(monkeypatch):
    total = em.jit(lambda tree, n: tree["x"][0] * n)
    calls = [({"x": X}, 2), ({"x": X.astype(np.float32)}, 2.0)]
    slowly = [total(*each) for each in calls]
    monkeypatch.setattr(function.Server, "call", lambda *_: "slow")
    assert [total(*each) for each in calls] == slowly
    unlike = [({"x": X}, 2.0), ({"x": X}, True), ({"y": X}, 2), ({"x": X[::2]}, 2), ({"x": X, "y": X}, 2), ([X], 2)]
    assert [total(*each) for each in unlike] == ["slow"] * len(unlike)


def test_one_translation_serves_every_size_and_every_closure(translations):
    def scaled(by):
        return em.grad(lambda x: by * np.sum(x * x))

    for size in range(2, 8):
        assert_allclose(scaled(float(size))(np.ones(size)), 2 * size)
    assert [len(request.changing) for request in translations] == [0, 1]


def test_nothing_from_outside_is_stale(monkeypatch):
    weighted = em.jit(lambda x: SCALE * np.sum(WEIGHTS * x) + cubes(x))
    assert weighted(X) == weighted(X) == 642 + 72
    monkeypatch.setitem(globals(), "WEIGHTS", np.ones(3))
    assert weighted(X) == 12 + 72
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    assert weighted(X) == 18 + 72
    monkeypatch.setitem(globals(), "cubes", lambda x: 0.5)
    assert weighted(X) == 18.5


def test_sizes_that_break_an_assumption_are_served_and_change_nothing_twice(translations):
    def bump(x, n):
        x[0] += 1
        return np.sum(x[:n])

    for n in (2, 9, -1, -9, 0, 3, 2, 9):
        ours, theirs = X.copy(), X.copy()
        assert em.jit(bump)(ours, n) == bump(theirs, n)
        assert_allclose(ours, theirs)
    assert 1 < len(translations) <= 4


def test_arguments_may_overlap():
    def shift(to, source):
        doubled = 2 * source
        to[:] = doubled
        return np.sum(to * source)

    for pick in (lambda a: (a, a.copy()), lambda a: (a, a), lambda a: (a[1:], a[:-1])):
        ours, theirs = X.copy(), X.copy()
        assert em.jit(shift)(*pick(ours)) == shift(*pick(theirs))
        assert_allclose(ours, theirs)


def test_a_reshape_that_numpy_would_copy_is_refused_if_it_shows():
    def clear(a):
        a.reshape(-1)[0] = 0

    array = np.ones((2, 3))
    em.jit(clear)(array)
    assert array[0, 0] == 0
    with pytest.raises(em.ArgumentError, match="'a' is not contiguous"):
        em.jit(clear)(array.T)


class Unstable(Exception):
    def __init__(self, reason, step=0):
        super().__init__(reason)


def guarded(x, at):
    if x[0] < 0:
        raise Unstable("argument 0 is no f64")
    return x[at] ** 2


@pytest.mark.parametrize("transform", [em.jit, em.grad, em.vjp])
def test_the_function_raises_its_own_exceptions(transform):
    compiled, line = transform(guarded), guarded.__code__.co_firstlineno
    compiled(X, 1)
    with pytest.raises(IndexError, match=f"test_python_functions.py:{line + 3}:"):
        compiled(X, 3)
    with pytest.raises(Unstable, match=f":{line + 2}:.*argument 0 is no f64") as raised:
        compiled(-X, 1)
    assert isinstance(copy := pickle.loads(pickle.dumps(raised.value)), em.EnzymeError)
    assert isinstance(copy, Unstable) and str(copy) == str(raised.value)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: em.grad(cubes)(np.arange(3)), "argument 'x' .*(holds no float|has type array of int64)"),
        (lambda: em.grad(lambda x: 2 * x)(X), r"'lambda' gives \(array of float64\)"),
        (lambda: em.jvp(cubes)(X, X[:2]), "the tangent of argument 'x' must have"),
        (lambda: em.jvp(cubes)(X, X.astype(np.float32)), "argument 'x_tangent' of 'cubes' must have dtype float64"),
        (lambda: em.jit(cubes)(np.ma.array(X)), "argument 'x' of 'cubes' is a MaskedArray"),
        (lambda: em.jit(cubes)({"a": np.array(["b"])}), r"argument 'x\['a'\]' of 'cubes' has the dtype <U1"),
        (lambda: em.batch(cubes)(X, 2.0), "argument 'scale' of 'cubes' has no axis to batch over"),
        (lambda: em.jit(cubes)(X, 1.0, 2.0), "wrong call of 'cubes': too many"),
        (lambda: em.jit(cubes)((loop := [1.0], loop.append(loop))), "holds itself"),
        (lambda: em.jit(cubes)([0.0] * 5000), r"pass np\.array"),
        (lambda: em.grad(cubes, strict=True).mlir, "not compiled yet"),
    ],
)
def test_errors_speak_python(call, message):
    with pytest.raises(em.EnzymeError, match=message):
        call()


def test_a_function_may_have_the_name_of_one_of_c():
    def tanh(x):
        return x * math.tanh(x)

    assert em.grad(tanh)(0) == 0


def test_check_and_explain_name_pythons_lines():
    def entropy(p, steps=3):
        total = 1.0
        for _ in range(steps):
            total = total * np.sum(np.sqrt(p))
        return total

    assert "the derivatives of 'entropy' agree" in str(em.check(entropy, X, steps=2))
    with pytest.raises(em.CheckError, match=f":{entropy.__code__.co_firstlineno + 3}:.* this sqrt"):
        em.check(entropy, X - 1, steps=2)
    text = str(em.grad(entropy).explain(X, steps=2))
    assert "float64 carried by loop" in text and "for _ in range(steps):" in text


def test_an_export_takes_every_size_and_the_arrays_from_outside(tmp_path):
    em.jit(lambda x, n: SCALE * np.sum(x[:n]) + WEIGHTS[1]).export(tmp_path / "head.so", X, 2, name="head")
    head = ctypes.CDLL(str(tmp_path / "head.so")).head
    three, result = ctypes.c_int64(3), np.zeros(1)
    head(X.ctypes, three, ctypes.c_int64(9), WEIGHTS.ctypes, three, result.ctypes)
    assert result == 22


def test_scipy_takes_python_functions():
    assert_allclose(em.minimize(lambda goal, x: np.sum((x - goal) ** 2), X, [0, 0, 0], wrt="x").x, X, atol=1e-6)
    assert_allclose(em.least_squares(lambda x: x * x - WEIGHTS, X, sparse=False).x ** 2, WEIGHTS)
    solution = em.solve_ivp(lambda t, y, rate: -rate * y, (0, 1), X, 2.0, method="LSODA", rtol=1e-8)
    assert_allclose(solution.y[:, -1], X * np.exp(-2), rtol=1e-4)


def test_threads_share_one_translation(translations):
    gradient = em.grad(lambda x: x * x * x)
    with ThreadPoolExecutor(4) as pool:
        assert [*pool.map(gradient, [1.0, 2.0, 3.0, 4.0])] == [3, 12, 27, 48]
    assert len(translations) == 1


def test_a_second_process_does_without_the_compiler(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import sys, numpy as np, enzyme_mlir as em\n"
        "def f(x, n):\n"
        "    a, b = x, 2 * x\n"
        "    for i in range(n):\n"
        "        a, b = b, a * b\n"
        "    return np.sum(a + b)\n"
        "print(em.jit(f)(np.ones(2), 2), 'enzyme_mlir.backend.lowering.pipeline' in sys.modules)\n"
    )
    environments = [os.environ | {"PYTHONHASHSEED": seed} for seed in "12"]
    printed = [subprocess.check_output([sys.executable, script], env=each, text=True) for each in environments]
    assert printed == ["12.0 True\n", "12.0 False\n"]


def layer(params, x, steps):
    for _ in range(steps):
        x = params["gain"] * x
    return SCALE * x[1:]


def test_jax_takes_a_python_function():
    jax = pytest.importorskip("jax")
    with jax.enable_x64():
        adapted = em.to_jax(layer)
        gradient = jax.jit(jax.grad(lambda params, x, steps: adapted(params, x, steps=steps).sum()))
        assert [gradient({"gain": 3.0}, x, 2)["gain"] for x in (X, X[1:])] == [60, 36]


def test_torch_takes_a_python_function(monkeypatch):
    torch = pytest.importorskip("torch")
    adapted, gain = em.to_torch(layer), torch.tensor(3.0, dtype=torch.float64, requires_grad=True)
    for scale in (2.0, 3.0):
        monkeypatch.setitem(globals(), "SCALE", scale)
        assert torch.autograd.grad(adapted({"gain": gain}, torch.tensor(X), 2).sum(), gain)[0] == 30 * scale
