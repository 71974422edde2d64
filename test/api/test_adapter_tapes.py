"""PyTorch and JAX get the derivative of the run that they saw, with no part for what they leave out."""

import copy
import gc
import pickle

import jax
import numpy as np
import pytest
import torch
from torch.autograd import forward_ad
from torch.utils.checkpoint import checkpoint

import enzyme_mlir as em
from enzyme_mlir.api.integrations.runs import Run
from enzyme_mlir.backend.calling import xla
from enzyme_mlir.native import addresses

TEXT = """
func.func private @drand48() -> f64 attributes {enzyme.inactive}
memref.global "private" @runs : memref<i32> = dense<0>
func.func @noisy(%x: f64) -> f64 {
  %r = func.call @drand48() : () -> f64
  %y = arith.mulf %r, %x : f64
  return %y : f64
}
func.func @count() -> i32 {
  %g = memref.get_global @runs : memref<i32>
  %n = memref.load %g[] : memref<i32>
  return %n : i32
}
func.func @counted(%x: f64) -> (f64, f64) {
  %g = memref.get_global @runs : memref<i32>
  %n = memref.load %g[] : memref<i32>
  %one = arith.constant 1 : i32
  %m = arith.addi %n, %one : i32
  memref.store %m, %g[] : memref<i32>
  %a, %b = func.call @both(%x) : (f64) -> (f64, f64)
  return %a, %b : f64, f64
}
func.func @both(%x: f64) -> (f64, f64) {
  %a = arith.addf %x, %x : f64
  %b = math.log %x : f64
  return %a, %b : f64, f64
}
func.func @times(%x: tensor<2xf64>, %w: tensor<2xf64>) -> (tensor<2xf64>, i8) {
  %r = arith.mulf %x, %w : tensor<2xf64>
  %status = arith.constant 7 : i8
  return %r, %status : tensor<2xf64>, i8
}"""


@pytest.fixture(scope="module")
def program():
    with jax.enable_x64(True):
        yield em.parse(TEXT)


def leaf(value):
    return torch.tensor(value, dtype=torch.float64, requires_grad=True)


def live_runs():
    gc.collect()
    return sum(type(each) is Run for each in gc.get_objects())


def test_torch_keeps_the_tape_until_the_graph_goes(program):
    before, x = live_runs(), leaf(1.0)
    y = em.to_torch(program, "noisy")(x)
    assert torch.autograd.grad(y, x, retain_graph=True) == torch.autograd.grad(y, x) == (y,)
    assert live_runs() == before


def test_torch_forward_mode_runs_once(program):
    with forward_ad.dual_level():
        one = torch.ones((), dtype=torch.float64)
        y, tangent = forward_ad.unpack_dual(em.to_torch(program, "noisy")(forward_ad.make_dual(one, one)))
        assert y == tangent
        with pytest.raises(em.DifferentiationError, match="both modes at once"):
            em.to_torch(program, "noisy")(forward_ad.make_dual(leaf(1.0), one))


def test_torch_arguments_may_change(program):
    x, weights = leaf([1.0, 1.0]), np.array([3.0, 4.0])
    y, status = em.to_torch(program, "times")(hidden := x + 0, weights)
    weights[:] = 0
    hidden.mul_(5)
    y.sum().backward()
    assert (x.grad.tolist(), status.dtype) == ([3, 4], torch.int8)


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("name", ["both", "counted"])
def test_torch_checkpoint(program, name, reentrant):
    before, function, x = live_runs(), em.to_torch(program, name), leaf(3.0)
    y = checkpoint(lambda x: function(x)[0] ** 2, x, use_reentrant=reentrant)
    assert name == "counted" or live_runs() == before, "the tape is made again"
    y.backward()
    assert x.grad == 24


@pytest.mark.parametrize("reentrant", [False, True])
def test_torch_checkpoint_cannot_repeat_random_numbers(program, reentrant):
    noisy = em.to_torch(program, "noisy")
    with pytest.raises(em.DifferentiationError, match="gave other outputs"):
        checkpoint(lambda x: noisy(x) ** 2, leaf(1.0), use_reentrant=reentrant).backward()


@pytest.mark.parametrize("name", ["both", "noisy"])
def test_torch_hooks_that_copy(program, name):
    x = leaf(1.0)
    with torch.autograd.graph.saved_tensors_hooks(torch.clone, torch.clone):
        y = em.to_torch(program, name)(x)
    y = y if name == "noisy" else y[0]
    assert torch.autograd.grad(y, x) == (y,)


@pytest.mark.parametrize("name", ["both", "counted"])
def test_an_absent_cotangent_takes_no_part(program, name):
    x, in_jax = leaf(0.0), em.to_jax(program, name)
    em.to_torch(program, name)(x)[0].backward()
    assert x.grad.item() == jax.grad(lambda x: in_jax(x)[0])(0.0) == jax.jit(jax.grad(lambda x: in_jax(x)[0]))(0.0) == 2


def test_an_absent_cotangent_takes_no_part_in_a_loop(program):
    both = em.to_jax(program, "both")

    def scanned(x):
        return jax.lax.scan(lambda total, each: (total + both(each)[0], None), 0.0, x)[0]

    for function in (scanned, lambda x: jax.vmap(both)(x)[0].sum(), lambda x: jax.checkpoint(both)(x.sum())[0]):
        assert jax.grad(function)(np.zeros(2)).tolist() == [2, 2]


def test_an_absent_tangent_takes_no_part(program):
    with forward_ad.dual_level():
        x = forward_ad.make_dual(torch.tensor([np.inf, 1.0]).double(), torch.ones(2).double())
        y, _ = em.to_torch(program, "times")(x, torch.tensor([3.0, 4.0]).double())
        assert forward_ad.unpack_dual(y).tangent.tolist() == [3, 4]


def test_jax_sees_one_run(program):
    noisy = em.to_jax(program, "noisy")

    def scanned(x):
        return jax.lax.scan(lambda total, _: (total + noisy(x), None), 0.0, length=3)[0]

    for function in (noisy, jax.jit(noisy), scanned):
        for wrap in (lambda f: f, jax.jit):
            value, slope = wrap(jax.value_and_grad(function))(1.0)
            assert value == pytest.approx(slope)
            values, slopes = wrap(jax.vmap(jax.value_and_grad(function)))(np.ones(3))
            assert np.allclose(values, slopes) and len({*values.tolist()}) == 3
        value, pullback = jax.vjp(function, 1.0)
        assert np.allclose([pullback(1.0), pullback(1.0), jax.jit(pullback)(1.0)], value)


@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit])
def test_a_differentiated_scan_draws_anew_in_each_step(program, wrap):
    noisy = wrap(em.to_jax(program, "noisy"))

    def scanned(x):
        _, (active, constant) = jax.lax.scan(lambda _, __: (None, (noisy(x), noisy(1.0))), None, length=3)
        return active.sum() + x * constant.sum(), [*active, *constant]

    (value, draws), slope = jax.value_and_grad(scanned, has_aux=True)(1.0)
    assert len({*map(float, draws)}) == 6 and value == pytest.approx(slope)


def test_jax_runs_a_function_once_for_a_whole_jacobian(program):
    counted, count = em.to_jax(program, "counted"), program.function("count")
    before = count()
    assert jax.jit(jax.jacrev(lambda x: jax.numpy.stack(counted(x))))(2.0).tolist() == [2, 0.5]
    assert count() == before + 1


def live_tickets():
    gc.collect()
    return addresses.read_word(xla.address_of("ticket_count"))


@pytest.fixture
def no_room():
    """Set the limit of the impure tapes that wait to zero. It is the first of the four words of the second queue."""
    limit = xla.address_of("queues") + 32
    usual = addresses.read_word(limit)
    assert usual == 1 << 30
    addresses.write_words(limit, [0])
    yield
    addresses.write_words(limit, [usual])


def test_jax_frees_tapes(program, no_room):
    both, noisy, before = em.to_jax(program, "both"), em.to_jax(program, "noisy"), live_tickets()
    runs = [jax.vjp(noisy, 1.0) for _ in range(3)]
    assert all(pullback(1.0) == (value,) for value, pullback in runs)
    assert live_tickets() == before + 3
    del runs
    assert jax.jit(jax.jacrev(lambda x: jax.numpy.stack(both(x))))(2.0).tolist() == [2, 0.5]
    assert jax.jit(lambda x: jax.vjp(both, x)[0])(1.0) == (2, 0)
    assert jax.jit(jax.vmap(jax.grad(lambda x: both(x)[1])))(np.array([1.0, 2.0])).tolist() == [1, 0.5]
    assert live_tickets() == before
    with pytest.raises(Exception, match="this one is gone"):
        jax.jit(jax.vmap(jax.grad(noisy)))(np.ones(2)).block_until_ready()


def test_a_tape_outlives_python_s_hold_while_jax_needs_it(program):
    @jax.jit
    def late(pullback, square):
        return pullback((square @ square @ square).mean())[0]

    value, pullback = jax.vjp(em.to_jax(program, "noisy"), 1.0)
    slope = late(pullback, jax.numpy.ones((256, 256)) / 256)
    del pullback
    assert slope == pytest.approx(value / 256)


def test_jax_checkpoint(program):
    both, noisy = em.to_jax(program, "both"), em.to_jax(program, "noisy")
    assert jax.grad(jax.checkpoint(lambda x: both(x)[0] ** 2))(3.0) == 24
    with pytest.raises(NotImplementedError, match="Effects not supported"):
        jax.grad(jax.checkpoint(lambda x: noisy(x) ** 2))(3.0)


def test_jax_forward_mode_runs_once(program):
    noisy = em.to_jax(program, "noisy")
    value, tangent = jax.jit(lambda x: jax.jvp(noisy, (x,), (1.0,)))(1.0)
    assert value == tangent


def test_a_derivative_that_needs_another_run_is_refused(program):
    in_jax, in_torch, x = em.to_jax(program, "noisy"), em.to_torch(program, "noisy"), leaf(1.0)
    (slope,) = torch.autograd.grad(in_torch(x), x, create_graph=True)
    for again in (slope.backward, lambda: jax.hessian(in_jax)(1.0), lambda: jax.linearize(in_jax, 1.0)[1](1.0)):
        with pytest.raises(em.DifferentiationError, match="would run 'noisy' again"):
            again()


def test_torch_transforms_see_one_run(program):
    noisy, ones = em.to_torch(program, "noisy"), torch.ones(3, dtype=torch.float64)
    slopes, values = torch.vmap(torch.func.grad_and_value(noisy))(ones)
    assert slopes.tolist() == values.tolist() and len({*values.tolist()}) == 3
    assert torch.equal(*torch.func.jvp(torch.vmap(noisy), (ones,), (ones,)))
    pair = torch.compile(lambda x: torch.stack([noisy(x), noisy(x)]), fullgraph=True, backend="aot_eager")
    values = pair(x := leaf(1.0))
    assert values[0] != values[1] and torch.autograd.grad(values.sum(), x) == (values.sum(),)


def test_jax_narrow_integers(program):
    times = em.to_jax(program, "times")
    slope, status = jax.grad(lambda x: (times(x, x)[0].sum(), times(x, x)[1]), has_aux=True)(np.ones(2))
    assert (slope.tolist(), status, status.dtype) == ([2, 2], 7, np.int8)


def test_adapters_are_pickled(program):
    in_torch, in_jax = pickle.loads(pickle.dumps((em.to_torch(program, "both"), em.to_jax(program, "both"))))
    assert in_torch(leaf(1.0))[0].item() == in_jax(1.0)[0] == 2
    assert copy.deepcopy(in_torch) is in_torch
