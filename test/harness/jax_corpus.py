"""Everyday JAX functions, each with arguments at which to compare its value and gradient with JAX's own.

A function gives one number, and is differentiated by its first argument. Zeros and ties in the arguments are there
on purpose.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import jax.scipy as jsp
import numpy as np
from jax import lax
from jax.experimental.ode import odeint

FUNCTIONS = {}
rng = np.random.default_rng(0)


def at(*arguments):
    def add(function):
        FUNCTIONS[function.__name__] = function, arguments
        return function

    return add


def normal(*shape):
    return rng.normal(size=shape)


def single(*shape):
    return normal(*shape).astype(np.float32)


def definite(n):
    a = normal(n, n)
    return a @ a.T + n * np.eye(n)


def weighted(y):
    """A sum in which every cell counts differently."""
    return jnp.sum(y * jnp.cos(jnp.arange(y.size, dtype=y.dtype)).reshape(y.shape))


KINKS = np.array([-2.0, -1, -0.5, 0, 0, 0.5, 1, 1, 2, 3, 6, -3, 0.25, 1.5, -1, 0, 7, 7, 2.5, -6])

# Networks.


@at([{"w": single(8, 24), "b": single(24)}, {"w": single(24, 5), "b": single(5)}], single(12, 8), np.arange(12) % 5)
def mlp_classifier(layers, x, labels):
    for layer in layers[:-1]:
        x = jax.nn.relu(x @ layer["w"] + layer["b"])
    logits = x @ layers[-1]["w"] + layers[-1]["b"]
    return -jnp.mean(jnp.sum(jax.nn.one_hot(labels, 5, dtype=x.dtype) * jax.nn.log_softmax(logits), axis=-1))


@at({"k1": single(3, 3, 2, 4), "k2": single(2, 2, 4, 3)}, single(2, 10, 10, 2))
def convnet(p, x):
    layout = ("NHWC", "HWIO", "NHWC")
    x = jax.nn.relu(lax.conv_general_dilated(x, p["k1"], (1, 1), "SAME", dimension_numbers=layout))
    x = lax.reduce_window(x, -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    x = lax.conv_general_dilated(x, p["k2"], (2, 2), "SAME", dimension_numbers=layout)
    return weighted(lax.reduce_window(x, 0.0, lax.add, (1, 2, 2, 1), (1, 1, 1, 1), "SAME") / 4)


@at((normal(2, 4, 9), normal(4, 1, 3), normal(3, 4, 3)))
def depthwise_and_transposed_convolutions(p):
    x, depthwise, up = p
    x = lax.conv_general_dilated(x, depthwise, (1,), [(2, 1)], rhs_dilation=(2,), feature_group_count=4)
    return weighted(lax.conv_transpose(jnp.tanh(x), up, (2,), "SAME", dimension_numbers=("NCH", "OIH", "NCH")))


@at({name: normal(8, 8) / 3 for name in "qkvo"}, normal(2, 6, 8))
def causal_attention(p, x):
    q, k, v = ((x @ p[name]).reshape(2, 6, 2, 4) for name in "qkv")
    scores = jnp.einsum("bqhd,bkhd->bhqk", q, k) / 2
    scores = jnp.where(jnp.tril(jnp.ones((6, 6), bool)), scores, -jnp.inf)
    mixed = jnp.einsum("bhqk,bkhd->bqhd", jax.nn.softmax(scores), v).reshape(x.shape)
    return weighted(jax.nn.gelu(x + mixed @ p["o"]))


@at((normal(5, 12), normal(12), normal(12)))
def layer_and_batch_norm(p):
    x, scale, shift = p
    x = (x - x.mean(-1, keepdims=True)) * lax.rsqrt(x.var(-1, keepdims=True) + 1e-5) * scale + shift
    return weighted(jax.nn.silu((x - x.mean(0)) / x.std(0)))


@at({"w": normal(14, 40) / 3, "b": normal(40)}, normal(9, 4))
def lstm(p, xs):
    def cell(state, x):
        h, c = state
        i, f, g, o = jnp.split(jnp.concatenate([x, h]) @ p["w"] + p["b"], 4)
        c = jax.nn.sigmoid(f) * c + jax.nn.sigmoid(i) * jnp.tanh(g)
        h = jax.nn.sigmoid(o) * jnp.tanh(c)
        return (h, c), h

    return weighted(lax.scan(cell, (jnp.zeros(10), jnp.zeros(10)), xs)[1])


@at(normal(11, 6), np.array([[1, 4, 4, 10], [0, 3, 1, 1]]))
def embedding(table, tokens):
    logits = table[tokens].mean(1) @ table.T
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), tokens[:, :1], axis=1).sum()


@at(normal(6, 7), np.int32(3))
def dropout(x, seed):
    keep = jax.random.bernoulli(jax.random.key(seed), 0.7, x.shape)
    return weighted(jnp.where(keep, x / 0.7, 0) ** 2)


@at((normal(20), normal(20)), np.array([0, 42], np.uint32))
def variational_bound(p, key):
    mean, log_scale = p
    first, second = jax.random.split(key)
    z = mean + jnp.exp(log_scale) * jax.random.normal(first, (3, 20))
    return jnp.sum(jsp.stats.norm.logpdf(z, 1.0, 2.0) * jax.random.uniform(second, (3, 1))) + log_scale.sum()


@at(normal(7, 5), np.array([0, 1, 2, 3, 4, 5, 6, 0, 2]), np.array([1, 2, 0, 0, 6, 6, 5, 3, 3]))
def message_passing(nodes, senders, receivers):
    messages = jnp.tanh(nodes[senders] - nodes[receivers])
    largest = jax.ops.segment_max(messages, receivers, 7)
    return weighted(jax.ops.segment_sum(messages, receivers, 7) + jnp.where(jnp.isfinite(largest), largest, 0))


@at(normal(6, 8))
def mixture_of_experts(logits):
    best, where = lax.top_k(logits, 3)
    return jnp.sum(jax.nn.softmax(best) * jnp.sin(1.0 + where))


@at(normal(3, 6, 6) / 2, normal(4, 6))
def rematerialised_layers(weights, x):
    @jax.checkpoint
    def layer(x, w):
        return x + jax.nn.elu(x @ w), None

    return weighted(lax.scan(layer, x, weights)[0])


# Kinks, ties and tails.


@at(KINKS)
def activations(x):
    names = "relu relu6 leaky_relu elu selu celu hard_tanh hard_sigmoid hard_swish softplus soft_sign log_sigmoid mish"
    return weighted(jnp.stack([getattr(jax.nn, name)(x) for name in names.split()]))


@at(np.array([-1e4, -200, -100, -88, -30, -17, 0, 17, 30, 88, 100, 200, 1e4], np.float32))
def tails(x):
    parts = jax.nn.sigmoid(x), jax.nn.softplus(x), jnp.tanh(x), jax.nn.log_sigmoid(x), jax.nn.silu(x)
    return weighted(jnp.stack([*parts, jnp.logaddexp(x, 0.5 * x)]))


@at(KINKS)
def extremes_and_clips(x):
    return weighted(jnp.maximum(x, 0) + 2 * jnp.minimum(x, x[::-1]) + jnp.clip(x, -1, 1) + lax.clamp(0.0, x, 2.0))


@at(KINKS.reshape(4, 5))
def tied_reductions(x):
    return x.max() + weighted(x.min(axis=0)) + weighted(jnp.abs(x).max(axis=1)) + jnp.ptp(x)


@at(KINKS)
def robust_losses(x):
    huber = jnp.where(jnp.abs(x) <= 1, 0.5 * x**2, jnp.abs(x) - 0.5)
    return weighted(huber + jnp.abs(x) + jnp.maximum(0, 1 - x) ** 2 + jnp.sign(x) * x + jnp.hypot(x, 1))


@at(np.zeros(3), normal(20, 3), np.arange(20.0) % 2)
def logistic_regression_from_zero(w, x, y):
    z = x @ w
    return jnp.mean(jnp.maximum(z, 0) - z * y + jnp.log1p(jnp.exp(-jnp.abs(z)))) + jnp.sum(jnp.abs(w))


@at(np.array([0.0, 0.5, 1, 2, 0, 3]))
def roots_and_powers_at_zero(x):
    return jnp.sqrt(x[:2]).sum() + weighted(x[2:] ** 2.5 + x[2:] ** 3 + 2.0 ** x[2:] + x[2:] ** x[:4] + x[2:] ** 0)


@at(np.array([[2.0, 0, 3, 1.5, -1], [0, 0, 1, 2, 3], [1, 2, 3, 4, 5], [1, -2, 0.5, 4, 0]]))
def products_with_zeros(x):
    return weighted(jnp.prod(x, axis=1)) + weighted(jnp.cumprod(x, axis=1))


@at(KINKS)
def running_extremes(x):
    return weighted(lax.cummax(x) + jnp.cumsum(x) ** 2 + lax.cumlogsumexp(x) + lax.cummin(x, reverse=True))


@at(KINKS)
def order_statistics(x):
    return weighted(jnp.sort(x)) + jnp.median(x) + jnp.quantile(x, 0.3) + x[jnp.argmax(x)] * x[jnp.argsort(x)[2]]


@at(KINKS + 0.1)
def steps_and_remainders(x):
    return weighted(jnp.floor(x) * x + jnp.round(x) + x % 1.5 + jnp.fmod(5.0, x) + jnp.copysign(x**2, -x) + x // 2)


# The framework's own derivatives.


@at(normal(18))
def straight_through(x):
    quantised = x + lax.stop_gradient(jnp.round(x) - x)
    return weighted(quantised**2) + jnp.sum((lax.stop_gradient(x[::-1]) - x) ** 2)


@jax.custom_jvp
def spike(x):
    return (x > 0).astype(x.dtype)


spike.defjvps(lambda dx, _, x: dx / (1 + 5 * jnp.abs(x)) ** 2)


@at(normal(20), normal(15, 20))
def spiking_neurons(w, currents):
    def step(v, current):
        v = 0.9 * v + w * current
        fired = spike(v - 1)
        return v * (1 - fired), fired

    return weighted(lax.scan(step, jnp.zeros(20), currents)[1])


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def clip_gradient(limit, x):
    return x


clip_gradient.defvjp(lambda limit, x: (x, None), lambda limit, _, d: (jnp.clip(d, -limit, limit),))


@at(normal(5, 5), normal(5))
def clipped_recurrence(w, h):
    return jnp.sum(lax.fori_loop(0, 6, lambda _, h: clip_gradient(0.3, jnp.sin(w @ h)), h) ** 2)


@jax.custom_vjp
def newton_root(a):
    return lax.while_loop(lambda x: jnp.abs(x**3 + x - a).max() > 1e-13, lambda x: (2 * x**3 + a) / (3 * x**2 + 1), a)


newton_root.defvjp(lambda a: (x := newton_root(a), x), lambda x, d: (d / (3 * x**2 + 1),))


@at(normal(4))
def implicit_root(a):
    return weighted(newton_root(a) ** 2)


@at(normal(3, 20) / 3)
def physics_informed(p):
    def u(t):
        return jnp.tanh(p[0] * t + p[1]) @ p[2]

    t = jnp.linspace(0, 1, 5)
    return jnp.mean((jax.vmap(jax.grad(jax.grad(u)))(t) + jax.vmap(u)(t)) ** 2)


@at(np.array([1.1, 0.4, 0.1, 0.4]))
def adaptive_ode(p):
    def rates(y, t, p):
        return jnp.array([p[0] * y[0] - p[1] * y[0] * y[1], p[2] * y[0] * y[1] - p[3] * y[1]])

    return weighted(odeint(rates, jnp.array([5.0, 3.0]), jnp.linspace(0, 2, 4), p))


# Loops and branches.


@at(np.array([10.0, 28, 8 / 3]))
def lorenz(p):
    def rates(s):
        x, y, z = s
        return jnp.stack([p[0] * (y - x), x * (p[1] - z) - y, x * y - p[2] * z])

    def step(s, _):
        a = rates(s)
        b = rates(s + 0.005 * a)
        c = rates(s + 0.005 * b)
        s = s + 0.01 / 6 * (a + 2 * b + 2 * c + rates(s + 0.01 * c))
        return s, s

    return weighted(lax.scan(step, jnp.ones(3), length=50)[1])


@at(normal(9, 8))
def heat_equation(u):
    def step(_, u):
        around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        return u.at[1:-1, 1:-1].add(0.2 * (around - 4 * u[1:-1, 1:-1])).at[0].set(0.0)

    return jnp.sum(lax.fori_loop(0, 10, step, u) ** 2)


@at(normal(32) / 3)
def burgers(u):
    def step(u, _):
        flux = jnp.where(u > 0, u * (u - jnp.roll(u, 1)), u * (jnp.roll(u, -1) - u))
        return u - 0.1 * flux + 0.05 * jnp.diff(jnp.pad(u, 1, mode="wrap"), 2), None

    return weighted(lax.scan(step, u, length=12)[0])


@at(4 + normal(25), normal(25))
def thomas_algorithm(diagonal, rhs):
    def eliminate(i, state):
        d, r = state
        m = -1 / d[i - 1]
        return d.at[i].add(m), r.at[i].set(r[i] - m * r[i - 1])

    d, r = lax.fori_loop(1, 25, eliminate, (diagonal, rhs))
    x = jnp.zeros(25).at[-1].set(r[-1] / d[-1])
    return weighted(lax.fori_loop(0, 24, lambda k, x: x.at[23 - k].set((r[23 - k] + x[24 - k]) / d[23 - k]), x))


@at(normal(7), normal(6))
def soft_time_warping(a, b):
    def cell(i, j, table):
        before = jnp.array([table[i - 1, j], table[i, j - 1], table[i - 1, j - 1]])
        return table.at[i, j].set((a[i - 1] - b[j - 1]) ** 2 - jax.nn.logsumexp(-before))

    table = jnp.full((8, 7), 1e3).at[0, 0].set(0)
    return lax.fori_loop(1, 8, lambda i, t: lax.fori_loop(1, 7, partial(cell, i), t), table)[-1, -1]


@at((normal(5, 5), normal(5, 4)), np.array([0, 3, 1, 1, 2, 0, 3]))
def hidden_markov_model(p, observed):
    moves, emits = map(jax.nn.log_softmax, p)

    def step(alpha, symbol):
        return jsp.special.logsumexp(alpha[:, None] + moves, axis=0) + emits[:, symbol], None

    return jsp.special.logsumexp(lax.scan(step, jnp.zeros(5), observed, reverse=True)[0])


class Model(NamedTuple):
    dynamics: jax.Array
    noise: jax.Array


@at(Model(normal(3, 3) / 2, np.array(0.3)), normal(6, 2))
def kalman_filter(model, ys):
    a, h = model.dynamics, jnp.eye(2, 3)

    def step(state, y):
        m, p = a @ state[0], a @ state[1] @ a.T + model.noise * jnp.eye(3)
        s = h @ p @ h.T + jnp.eye(2)
        gain = jnp.linalg.solve(s, h @ p).T
        return (m + gain @ (y - h @ m), p - gain @ s @ gain.T), jsp.stats.multivariate_normal.logpdf(y, h @ m, s)

    return lax.scan(step, (jnp.zeros(3), jnp.eye(3)), ys)[1].sum()


@jax.tree_util.register_dataclass
@dataclass
class Bodies:
    position: jax.Array
    velocity: jax.Array


@at(Bodies(normal(7, 3), normal(7, 3)))
def gravity(bodies):
    def energy(x):
        squares = jnp.sum((x[:, None] - x[None]) ** 2, axis=-1)
        return -jnp.sum(jnp.triu(1 / jnp.sqrt(squares + 0.1), 1))

    def step(_, b):
        velocity = b.velocity - 0.01 * jax.grad(energy)(b.position)
        return Bodies(b.position + 0.01 * velocity, velocity)

    return jnp.linalg.norm(lax.fori_loop(0, 5, step, bodies).position)


@at(np.array([2.0, 0.8]))
def bouncing_ball(p):
    def step(state, _):
        y, v = state
        state = lax.cond(y < 0, lambda: (-y, -p[1] * v), lambda: (y + 0.05 * v, v - 0.49))
        return state, state[0]

    return lax.scan(step, (p[0], 0.0), length=60, unroll=2)[1].sum()


@at(normal(4, 20), np.array([2, 0, 5, 1]))
def switches(rows, kinds):
    branches = [jnp.sin, lambda x: x**2, lambda x: -x[::-1]]
    mapped = lax.map(lambda pair: lax.switch(pair[0], branches, pair[1]), (kinds, rows))
    return weighted(mapped + jax.vmap(lambda k, x: lax.switch(k, branches, x))(kinds, rows))


@at(normal(2, 13, 2))
def parallel_recurrence(p):
    _, states = lax.associative_scan(lambda a, b: (a[0] * b[0], b[0] * a[1] + b[1]), (jax.nn.sigmoid(p[0]), p[1]))
    return weighted(states)


@at(normal(6, 5))
def sinkhorn(cost):
    kernel = jnp.exp(-cost)

    def step(_, uv):
        u = (1 / 6) / (kernel @ uv[1])
        return u, (1 / 5) / (kernel.T @ u)

    u, v = lax.fori_loop(0, 15, step, (jnp.ones(6), jnp.ones(5)))
    return jnp.sum(u[:, None] * kernel * v * cost)


# Indexing.


@at(rng.uniform(0, 19, 30))
def particle_in_cell(x):
    cell = jnp.floor(x).astype(int)
    density = jnp.zeros(20).at[cell].add(1 - (x - cell)).at[cell + 1].add(x - cell)
    return jnp.sum(jnp.gradient(density) ** 2)


@at(normal(20), np.array([3, -2, 25, 7, -40]))
def indices_out_of_bounds(x, i):
    updated = x.at[i].set(x[:5] ** 2) + x.at[i].multiply(x[5:10], unique_indices=True) + x.at[i].max(0.0)
    return weighted(updated) + weighted(x[i] * x.at[i].get(mode="fill", fill_value=2.0)) + x[i[2]]


@at(normal(6, 7), 5)
def windows(x, start):
    patch = lax.dynamic_slice(x, (start, 2), (3, 4))
    rows = jax.vmap(lambda row, k: lax.dynamic_slice_in_dim(row, k, 3))(x, jnp.arange(6))
    return weighted(lax.dynamic_update_slice(x, patch**2, (1, start))) + weighted(rows)


@at(normal(4, 6))
def rearrangements(x):
    parts = [jnp.tile(x, (2, 1)), jnp.repeat(x, 2, axis=0), jnp.pad(x, ((3, 1), (0, 0)), mode="reflect")]
    y = jnp.concatenate(parts, axis=1)[::-2, 1::3].T
    return weighted(y**2) + weighted(jnp.kron(x[:2, :2], x)) + jnp.trace(x) + weighted(jnp.diag(x[0]) @ jnp.rot90(x))


@at((np.linspace(-0.5, 3.5, 17), normal(7)))
def interpolation(p):
    x, values = p
    return weighted(jnp.interp(x, jnp.linspace(0, 3, 7), values)) + jnp.trapezoid(jnp.polyval(values, x), x)


@at((normal(6, 6), rng.uniform(0, 5, (2, 9))))
def image_warping(p):
    image, points = p
    resized = jax.image.resize(image, (9, 4), "cubic")
    return weighted(jsp.ndimage.map_coordinates(image, points, order=1)) + weighted(resized)


@at(np.where(rng.random((5, 6)) < 0.2, np.nan, normal(5, 6)))
def missing_data(x):
    return weighted(jnp.nanmean(x, axis=0)) + jnp.nanmax(x) + jnp.sum(jnp.nan_to_num(x) ** 2)


# Linear algebra and transforms.


@at(np.array([0.2, -0.1, -1.0]), normal(12, 2), normal(12))
def gaussian_process(p, x, y):
    scale, length, noise = jnp.exp(p)
    k = scale * jnp.exp(-jnp.sum((x[:, None] - x) ** 2, -1) / length) + noise * jnp.eye(12)
    factor = jnp.linalg.cholesky(k)
    return 0.5 * y @ jsp.linalg.cho_solve((factor, True), y) + jnp.log(jnp.diag(factor)).sum()


@at(normal(2, 5, 5))
def inverses_and_determinants(a):
    return weighted(jnp.linalg.inv(a)) + jnp.linalg.det(a).sum() + jnp.linalg.slogdet(a[0])[1]


@at(definite(5))
def matrix_square_root(a):
    values, vectors = jnp.linalg.eigh(a)
    return weighted((vectors * jnp.sqrt(values)) @ vectors.T) + weighted(jsp.linalg.cholesky(a))


@at(normal(7, 4), normal(7))
def least_squares(a, b):
    q, r = jnp.linalg.qr(a)
    by_qr = jsp.linalg.solve_triangular(r, q.T @ b)
    return weighted(by_qr + jnp.linalg.pinv(a) @ b) + jnp.linalg.norm(a, "nuc")


@at(normal(4, 4) / 2)
def matrix_exponential(a):
    return weighted(jsp.linalg.expm(a) + jnp.linalg.matrix_power(a, 3))


@at(1 + rng.random(20), normal(20))
def conjugate_gradients(stiffness, load):
    def apply(u):
        return (2 + stiffness) * u - jnp.roll(u, 1) - jnp.roll(u, -1)

    return weighted(jsp.sparse.linalg.cg(apply, load, tol=1e-12)[0])


@at(normal(6, 8))
def spectral_filter(x):
    smooth = jnp.fft.irfft(jnp.fft.rfft(x) * jnp.exp(-jnp.fft.rfftfreq(8)), 8)
    return weighted(smooth) + weighted(jnp.abs(jnp.fft.fft2(x)) ** 2) + weighted(jnp.convolve(x[0], x[1], "same"))


@at(normal(3))
def quantum_circuit(angles):
    state = jnp.array([1, 0], complex)
    for angle in angles:
        c, s = jnp.cos(angle), jnp.sin(angle)
        state = jnp.array([[c, -1j * s], [-1j * s, c]]) @ (jnp.exp(1j * angle * jnp.array([1, -1])) * state)
    return jnp.real(jnp.vdot(state, jnp.array([1, -1]) * state)) + jnp.angle(state[0])


# Special functions.


@at(0.5 + 3 * rng.random(6))
def likelihoods(p):
    stats, x = jsp.stats, jnp.array([0.2, 0.5, 0.9])
    total = stats.gamma.logpdf(x, p[0], scale=p[1]) + stats.beta.logpdf(x, p[2], p[3]) + stats.t.logpdf(x, p[4])
    return total.sum() + stats.poisson.logpmf(3, p[5]) + stats.norm.logcdf(-8 * p[0]) + jsp.special.digamma(p[1])


@at(np.array([0.1, 0.35, 0.5, 0.8, 0.95]))
def special_functions(x):
    special = jsp.special
    parts = special.erf(x), special.erfinv(x), special.ndtri(x), special.logit(x), special.entr(x), special.i0e(9 * x)
    return weighted(jnp.stack([*parts, special.gammainc(2.0, x), special.xlogy(x - 0.5, x), jnp.sinc(x - 0.5)]))


@at(normal(2, 3) / 3)
def geometry(p):
    a, b = p / jnp.linalg.norm(p, axis=1, keepdims=True)
    angles = jnp.arccos(a @ b) + jnp.arctan2(*jnp.cross(a, b)[:2]) + jnp.arcsinh(a).sum() + jnp.arctanh(b / 2).sum()
    return angles + jnp.sum(jnp.tan(a) * jnp.cosh(b) + jnp.cbrt(b) + jnp.expm1(a) + jnp.log2(2 + a))


@at(single(4, 8))
def mixed_precision(x):
    rounded = x.astype(jnp.float16).astype(jnp.float32)
    return weighted(rounded**2) + jnp.corrcoef(x)[0, 1] + jnp.sum(x * (x > 0).sum(0))
