"""`from_jax`. `python -m harness.against_jax` runs the whole corpus, of which this has a sample."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import enzyme_mlir as em
from harness.against_jax import assert_same, compare, reference
from harness.jax_corpus import FUNCTIONS, clip_gradient, newton_root, spike

SAMPLE = "tied_reductions steps_and_remainders straight_through spiking_neurons clipped_recurrence quantum_circuit"
X = np.array([-1, 0, 0.5, 2], np.float32)


@pytest.mark.parametrize("name", SAMPLE.split())
def test_corpus(name):
    function, arguments = FUNCTIONS[name]
    compare(function, *arguments)


def test_rules_hold_in_forward_mode_and_at_second_order():
    def function(x):
        parts = spike(x) * x, jax.nn.softplus(x), jax.nn.sigmoid(x), x * lax.stop_gradient(x), jnp.sqrt(jax.nn.relu(x))
        return sum(parts).sum() + jnp.linalg.cholesky(jnp.diag(x[2:]) + x[0] ** 2).sum() + x.max() ** 2

    program = em.from_jax(function, X)
    assert_same(program.jacobian("main", mode="forward")(X), reference(jax.jacfwd(function))(X))
    assert_same(program.hessian("main")(X + 0.1), reference(jax.hessian(function))(X + 0.1))


def test_a_reverse_rule_is_transposed_or_else_refused_by_name():
    with jax.enable_x64():
        x = np.array([0.5, 2])
        assert_same(em.from_jax(newton_root, x).jacobian("main", mode="forward")(x), jax.jacrev(newton_root)(x))
    with pytest.raises(em.DifferentiationError, match=r"test_from_jax.py:\d+:\d+: .*'clip_gradient' has no forward"):
        em.from_jax(lambda x: clip_gradient(0.1, x), X).jvp("main")


def test_what_cannot_be_kept_is_refused_by_name():
    with pytest.raises(em.InputError, match=r"test_from_jax.py:\d+:\d+: .*'pure_callback' calls Python"):
        em.from_jax(lambda x: jax.pure_callback(np.sin, x, x), X)
    program = em.from_jax(lambda x: lax.nextafter(x, 2 * x).sum(), X)
    with pytest.raises(em.DifferentiationError, match="JAX's reverse-mode rule of 'nextafter'"):
        program.grad("main")


def test_a_value_of_an_outer_trace_is_refused():
    with pytest.raises(em.ArgumentError, match="closes over a value that JAX is tracing"):
        jax.jit(lambda scale: em.from_jax(lambda x: x * scale, X))(2.0)


def test_a_dict_is_sorted_as_under_jit():
    compare(lambda parts: jnp.cumsum(jnp.stack([*parts.values()])).sum(), {"z": 1.0, "a": 2.0})


def test_a_print_is_left_out_with_a_warning():
    def function(x):
        jax.debug.print("{}", x)
        return x @ x

    with pytest.warns(UserWarning, match="jax.debug.print is left out") as caught:
        assert_same(em.from_jax(function, X).grad("main")(X), 2 * X)
    assert caught[0].filename == __file__


def test_vectors_that_need_no_derivative_may_be_those_of_equal_values():
    def function(a):
        values, vectors = jnp.linalg.eigh(a)
        return (values**2).sum() + jnp.linalg.eigvalsh(a).sum() * jnp.abs(lax.stop_gradient(vectors)).sum()

    compare(function, np.eye(2))


def test_auxiliary_vectors_may_be_those_of_equal_values():
    def function(a):
        values, vectors = jnp.linalg.eigh(a)
        return (values**2).sum(), vectors

    a = np.eye(2, dtype=np.float32)
    gradient, vectors = em.from_jax(function, a).grad("main", has_aux=True)(a)
    assert np.allclose(gradient, 2 * a) and np.allclose(vectors @ vectors.T, a)


def test_a_factorisation_that_fails_gives_nans():
    def function(stack, wild):
        factors = jnp.linalg.cholesky(stack), jnp.linalg.cholesky(stack[1].astype(complex)).real
        others = jnp.linalg.solve(stack[1], stack[0, 0]), jnp.linalg.eigvalsh(wild), jnp.linalg.svdvals(wild)
        return [jnp.isfinite(each) for each in (*factors, *others)]

    arguments = np.array([[[2.0, 1], [1, 2]], [[-1, -1], [-1, -1]]]), np.full((2, 2), np.nan)
    with jax.enable_x64():
        assert_same(em.from_jax(function, *arguments).function("main")(*arguments), reference(function)(*arguments))


def test_trees_auxiliary_results_keys_and_a_dynamic_batch():
    def loss(params, batch, key):
        hidden = jax.nn.relu(batch["x"] @ params["w"] + jax.random.randint(key, (), 0, 2))
        errors = jax.nn.softplus(hidden.max(1)) - batch["y"]
        return jnp.mean(errors**2), {"count": (errors > 0).sum(), "errors": errors}

    def batch(rows):
        return {"x": np.cos(np.arange(2.0 * rows)).reshape(rows, 2), "y": np.linspace(0, 2, rows)}

    params, key = {"w": X.reshape(2, 2)}, jax.random.key(1)
    program = em.from_jax(loss, params, batch(3), key, dynamic={1: 0})
    ours = pickle.loads(pickle.dumps(program.value_and_grad("main", has_aux=True)))
    for rows in (1, 20):
        arguments = params, batch(rows), key
        assert_same(ours(*arguments), reference(jax.value_and_grad(loss, has_aux=True))(*arguments))
    with pytest.raises(em.ArgumentError, match="must be equally long"):
        ours(params, batch(3) | {"y": X}, key)


def test_a_loop_may_carry_an_array_of_dynamic_size():
    def recurrence(w, x):
        return jnp.cumsum(lax.fori_loop(0, 3, lambda _, h: jnp.tanh(h * w + x), x)).sum()

    gradient = em.from_jax(recurrence, 0.5, X, dynamic={1: 0}).grad("main")
    assert_same(gradient(0.5, X[:3]), reference(jax.grad(recurrence))(0.5, X[:3]))


def test_a_sparse_jacobian_has_the_slopes_of_the_rules():
    def function(x):
        return jax.nn.relu(x[1:]) * x[:-1]

    x = np.arange(-10, 10, dtype=np.float32)
    assert_same(em.from_jax(function, x).jacobian("main", sparse=True)(x).toarray(), reference(jax.jacfwd(function))(x))


def test_a_complex_argument_has_the_gradient_that_jax_gives_it():
    compare(lambda z: jnp.abs(z[0] * jnp.exp(z[1])) + z[0].imag, np.array([1 + 2j, 0.5 - 1j]))


def test_reverse_mode_goes_through_a_while_loop_and_keeps_to_a_budget():
    def cooling(u, until):
        def step(state):
            u, t = state
            return u.at[1:-1].add(0.2 * jnp.diff(jnp.tanh(u), 2)), t + 1

        return jnp.sum(lax.while_loop(lambda state: state[1] < until, step, (u, 0.0))[0] ** 2)

    u = np.cos(np.arange(200, dtype=np.float32) / 20)
    gradient = em.from_jax(cooling, u, 1.0).grad("main", max_tape="100kB")
    _, slope = jax.jvp(lambda u: cooling(u, 2000.0), (u,), (u,))
    assert gradient(u, 2000.0) @ u == pytest.approx(float(slope), rel=1e-3)
    assert gradient.peak_bytes < 120_000


def test_an_update_in_a_loop_is_a_store():
    def recurrence(table):
        def cell(i, j, table):
            return table.at[i, j].set(jnp.sqrt(table[i - 1, j] * table[i, j - 1]) + 0.1)

        return lax.fori_loop(1, 40, lambda i, t: lax.fori_loop(1, 40, lambda j, t: cell(i, j, t), t), table)[-1, -1]

    table = np.ones((40, 40), np.float32)
    gradient = em.from_jax(recurrence, table).grad("main")
    assert_same(gradient(table), reference(jax.grad(recurrence))(table))
    assert "linalg.generic" not in gradient.mlir and "alloc_tensor" not in gradient.mlir  # Those would be copies.
    assert gradient.peak_bytes < 4 * table.nbytes
