"""SciPy, PyTorch and JAX, each the real package."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import enzyme_mlir as em

NETWORK = Path(__file__).parents[2] / "examples" / "torch_network" / "network"
TEXT = """
func.func @rosenbrock(%steepness: f64, %x: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %one = arith.constant 1.0 : f64
  %n = memref.dim %x, %c0 : memref<?xf64>
  %total = affine.for %i = 1 to %n iter_args(%sum = %zero) -> f64 {
    %a = affine.load %x[%i - 1] : memref<?xf64>
    %b = affine.load %x[%i] : memref<?xf64>
    %square = arith.mulf %a, %a : f64
    %valley = arith.subf %b, %square : f64
    %wall = arith.mulf %valley, %steepness : f64
    %miss = arith.subf %one, %a : f64
    %partial = math.fma %wall, %valley, %sum : f64
    %next = math.fma %miss, %miss, %partial : f64
    affine.yield %next : f64
  }
  return %total : f64
}
func.func @waves(%x: memref<?xf64>, %n: index, %y: memref<?xf64>) {
  affine.for %i = 0 to %n {
    %a = affine.load %x[%i] : memref<?xf64>
    %b = affine.load %y[%i] : memref<?xf64>
    %sine = math.sin %a : f64
    %product = arith.mulf %sine, %b : f64
    affine.store %product, %y[%i] : memref<?xf64>
  }
  return
}
func.func @mixed(%x: tensor<?xf64>, %z: complex<f64>, %i: index) -> (tensor<?xf64>, complex<f64>, index) {
  %y = math.tanh %x : tensor<?xf64>
  %w = complex.exp %z : complex<f64>
  return %y, %w, %i : tensor<?xf64>, complex<f64>, index
}"""
X = np.array([-1.2, 1.0, 0.4])


@pytest.fixture(scope="module")
def program():
    return em.parse(TEXT, tuned=False)


@pytest.fixture
def jax():
    import jax

    jax.config.update("jax_enable_x64", True)
    yield jax
    jax.config.update("jax_enable_x64", False)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", [None, "trust-krylov", "Newton-CG", "trust-exact", "Powell"])
def test_scipy_minimises_with_our_derivatives(program, method):
    result = em.minimize(program, "rosenbrock", 100.0, X, wrt=1, method=method, tol=1e-7)
    assert result.x == pytest.approx(np.ones(3), abs=1e-4)
    assert (result.get("nhev", 0) > 0) == (method not in (None, "Powell"))


@pytest.mark.filterwarnings("ignore:`torch.jit.script` is deprecated")
def test_torch_gradcheck(program):
    import torch

    x, y = (torch.tensor(each, requires_grad=True) for each in (X, X[::-1].copy()))
    z = torch.tensor(0.3 + 1j, dtype=torch.complex128, requires_grad=True)
    for name, arguments in {"rosenbrock": (100.0, x), "waves": (x, 3, y), "mixed": (x, z, torch.tensor(4))}.items():
        assert torch.autograd.gradcheck(em.to_torch(program, name), arguments, check_forward_ad=True)
    waves = em.to_torch(program, "waves")
    assert torch.autograd.gradcheck(lambda x: waves(x, 3, x), (x,))
    assert x.tolist() == X.tolist()


def test_torch_is_refused_what_would_be_wrong(program):
    import torch

    x, rosenbrock = torch.tensor(X, requires_grad=True), em.to_torch(program, "rosenbrock")
    with pytest.raises(em.ArgumentError, match="must have dtype float64"):
        rosenbrock(100.0, x.float())
    with pytest.raises(em.ArgumentError, match="dense CPU tensors"):
        rosenbrock(100.0, x.to("meta"))


def test_a_network_from_torch_mlir_has_pytorchs_gradients():
    network = runpy.run_path(f"{NETWORK}.py")
    inputs = [tensor.requires_grad_() for tensor in network["sample"](seed=1)]
    expected = network["Loss"]()(*inputs)
    expected.backward()
    value, gradients = em.load(f"{NETWORK}.mlir").value_and_grad("loss", range(10))(*(x.detach() for x in inputs))
    assert value == pytest.approx(expected.item(), rel=1e-5)
    for gradient, tensor in zip(gradients, inputs, strict=True):
        np.testing.assert_allclose(gradient, tensor.grad, rtol=1e-3, atol=1e-5 * tensor.grad.abs().max().item())


def test_jax_jit_grad_and_vmap(program, jax):
    from scipy.optimize import rosen, rosen_der

    rosenbrock = em.to_jax(program, "rosenbrock")
    value, gradient = jax.jit(jax.value_and_grad(lambda x: 2 * rosenbrock(100, x)))(X)
    assert value == pytest.approx(2 * rosen(X)) and np.allclose(gradient, 2 * rosen_der(X))
    gradients = jax.vmap(jax.grad(jax.jit(rosenbrock), 1), (None, 0))(100.0, np.stack([X, -X]))
    assert np.allclose(gradients, [rosen_der(X), rosen_der(-X)])


def test_jax_buffers_integers_and_complex_numbers(program, jax):
    waves, mixed = em.to_jax(program, "waves"), em.to_jax(program, "mixed", result_shapes=lambda x, z, i: [x, (), ()])

    def loss(waves, mixed, x, z):
        y, w, i = mixed(waves(x, 3, x), z, 4)
        return (y.sum() * i * w * (1 + 2j)).real

    jnp = jax.numpy
    twins = (lambda x, n, y: jnp.sin(x) * y, lambda x, z, i: (jnp.tanh(x), jnp.exp(z), i))
    ours, theirs = (
        jax.jit(jax.grad(loss, (2, 3)), static_argnums=(0, 1))(*f, X, 0.3 + 1j) for f in [(waves, mixed), twins]
    )
    assert np.allclose(ours[0], theirs[0]) and np.allclose(ours[1], theirs[1])


def test_jax_is_told_of_mistakes_as_it_traces(program, jax):
    rosenbrock = em.to_jax(program, "rosenbrock")
    with pytest.raises(em.ArgumentError, match="must give 3 shapes"):
        em.to_jax(program, "mixed", result_shapes=lambda x, z, i: [x])(X, 1j, 4)
    with pytest.raises(em.ArgumentError, match="must have dtype float64"):
        jax.jit(rosenbrock)(100.0, X.astype(np.float32))
    jax.config.update("jax_enable_x64", False)
    with pytest.raises(em.ArgumentError, match="jax_enable_x64"):
        rosenbrock(100.0, X)


@pytest.mark.parametrize(("module", "adapter"), [("scipy", "minimize"), ("torch", "to_torch"), ("jax", "to_jax")])
def test_a_missing_package_comes_with_its_install_command(program, monkeypatch, module, adapter):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=f"pip install {module}$") as caught:
        getattr(em, adapter)(program, "rosenbrock")
    assert isinstance(caught.value, em.EnzymeError)
