"""The text that JAX prints gives JAX's values and derivatives, whether an array is scalars or a tensor."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import enzyme_mlir as em
from enzyme_mlir.frontend.stablehlo import arrays
from harness.against_jax import assert_same, reference

X = np.array([[0.5, -1, 0, 2], [2, 0.25, -1, 1], [1.5, 1, -3, 0]])
INDICES = np.array([2, -1, 7], np.int32)


def kinks(x, i):
    ties = [jnp.maximum(x, x[::-1]), jnp.minimum(x, 1), lax.clamp(x[::-1] - 1, x, x[:, ::-1]), x.max(), x.min(1)]
    return [*ties, jnp.abs(x), jnp.sign(x), jnp.sqrt(x[0, 2]), jax.nn.softplus(x[2]), jnp.arcsinh(x[2])]


def moves(x, i):
    padded = lax.pad(x, x[0, 0], [(-1, 2, 1), (1, -2, 0)])
    rolls = jnp.roll(x, 1, 0) + 2 * jnp.roll(x, -2, 1) + 3 * jnp.roll(x, 1, 1)
    block = lax.dynamic_update_slice(x, 2 * lax.dynamic_slice(x, (i[2], i[0]), (2, 3)), (i[0], i[0] - 2))
    return [padded, rolls, block, x.T.reshape(2, 1, 6)[:, :, ::2], jnp.concatenate([x, x[:0], x[:1]]), x[:0].sum()]


def indexing(x, i):
    scatters = [
        x.at[i].add(x**2),
        x.at[:, i].set(x[:, 1:]),
        x.at[i[2], 0].set(5),
        x.at[i[0], 1:].mul(x[0, 1:], unique_indices=True),
    ]
    gathers = [x.at[i].get(mode="clip"), jnp.take_along_axis(x, i[:, None] % 4, 1), x[i % 3, i % 4]]
    return [*scatters, *gathers, jnp.sort(x, 0), jnp.argsort(x, 1), *lax.top_k(x, 2), jnp.argmax(x, 1)]


def windows(x, i):
    def pool(x):
        return lax.reduce_window(x, -jnp.inf, lax.max, (2, 2), (1, 2), "SAME")

    spread = lax.reduce_window(x.astype(int), 0, lax.add, (2, 2), (2, 1), [(1, 0), (0, 1)], (2, 1), (1, 2))
    image, kernel = x.reshape(2, 2, 3), x.reshape(2, 2, 3)[..., :2] ** 2
    by_batch = lax.conv_general_dilated(image, kernel, (1,), [(1, -1)], (2,), batch_group_count=2)
    by_feature = lax.conv_general_dilated(image, kernel[:, :1], (2,), "SAME", feature_group_count=2)
    unpooled = jax.grad(lambda x: (pool(x) ** 2).sum())(x)
    running = [lax.cumsum(x, 1, reverse=True), jnp.cumprod(x, 0)]
    return [
        pool(x),
        pool(jnp.where(x > 0, x - jnp.ceil(x), -(jnp.floor(x) - x))),
        spread,
        by_batch,
        by_feature,
        unpooled,
        *running,
        jnp.einsum("bij,bkj->bki", image, image),
    ]


def integers(x, i):
    bits = lax.bitcast_convert_type(x.astype(np.float32), np.uint32)
    halves = lax.bitcast_convert_type(bits, np.uint16)
    edges = jnp.array([np.nan, 1e30, -1e30, -2.7]) * x[1, 3]
    shifts = [lax.shift_left(i, 5 * i), lax.shift_right_arithmetic(-i, 5 * i), bits >> 9, lax.clz(bits)]
    divisions = [lax.div(i, i - 2), lax.rem(i, i - 2), bits // 3]
    casts = [edges.astype(np.int32), edges.astype(np.uint8), halves, lax.bitcast_convert_type(halves, np.int32)]
    key = jax.random.fold_in(jax.random.key(3, impl="rbg"), 0)
    random = [jax.random.bits(key, (5,), dtype) for dtype in (np.uint32, np.uint64)]
    return [*shifts, *divisions, *casts, *random, (x > 0) ^ (np.arange(12).reshape(3, 4) % 5 > 1), x * i.prod()]


def algebra(x, i):
    square = x @ x.T + jnp.eye(3)
    (q, r), (values, vectors) = jnp.linalg.qr(x.T), jnp.linalg.eigh(square)
    triangle = lax.linalg.triangular_solve(square, x.T, lower=False, transpose_a=True)
    banded = lax.linalg.tridiagonal_solve(x[:, 0].at[0].set(0), x[:, 2], x[:, 1].at[2].set(0), x)
    factors = [*lax.linalg.lu(x), jnp.linalg.cholesky(square), q * jnp.diag(r), vectors**2 * values]
    transforms = [jnp.fft.irfft2(jnp.fft.rfft2(x) ** 2), jnp.fft.ifft(x * (1 + 2j), axis=0).imag]
    return [*factors, triangle, banded, jnp.linalg.svd(x, compute_uv=False), *transforms]


def loops(x, i):
    def rotate(state, row):
        a, b, c = state
        c = lax.cond(row[0] > 1, lambda: c.at[1].mul(row, unique_indices=True), lambda: c)
        return (b, a, c[::-1]), lax.switch(i[0] - (row[3] > 0), [jnp.sin, jnp.cos, lambda y: y], a * b)

    def exchange(k, y):
        return y.at[k].set(jnp.sin(y[0])).at[0].set(y[k])

    (a, b, c), history = lax.scan(rotate, (x, x**2, x), x)
    twice = lax.fori_loop(0, 3, lambda _, pair: (jnp.sin(pair[0]) + pair[1],) * 2, (x, x))
    return [a, b, c, history, *twice, lax.fori_loop(1, 3, exchange, x), lax.fori_loop(0, 2, lambda _, y: x * 2, -x)]


@pytest.mark.parametrize("function", [kinks, moves, indexing, windows, integers, algebra, loops])
def test_values_and_adjoints(function, monkeypatch):
    def floats(x, i):
        outputs = function(x, i)
        return [each for each in outputs if each.dtype == x.dtype], outputs

    def with_adjoints(x, i):
        varied, pullback, outputs = jax.vjp(lambda x: floats(x, i), x, has_aux=True)
        adjoints = [jnp.cos(jnp.arange(each.size, dtype=x.dtype)).reshape(each.shape) + 2 for each in varied]
        return outputs, adjoints, pullback(adjoints)[0]

    with jax.enable_x64():
        text = jax.jit(function, keep_unused=True).lower(X, INDICES).as_text()
        outputs, adjoints, gradient = reference(with_adjoints)(X, INDICES)
    for most in (1, 16) if function in (moves, indexing) else (1,):
        monkeypatch.setattr(arrays, "MOST_CELLS", most)
        found, pullback = em.parse(text, filename=f"{most}.mlir").vjp("main")(X, INDICES)
        assert_same(list(found), outputs)
        assert_same(pullback(*adjoints), gradient)
