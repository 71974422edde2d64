"""For each NAME.mlir here: its inputs, what to differentiate, and the function as a JAX user would write it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Kernel:
    twin: Callable  # Takes the modules `jax` and `jax.numpy`, then the arguments: only the peers' Python has them.
    inputs: Callable[[np.random.Generator], list]
    wrt: tuple[int, ...]

    @property
    def name(self) -> str:
        return self.twin.__name__

    @property
    def path(self) -> Path:
        return Path(__file__).with_name(f"{self.name}.mlir")

    def arguments(self) -> list:
        return self.inputs(np.random.default_rng(0))


KERNELS: dict[str, Kernel] = {}


def kernel(inputs, *, wrt):
    def register(twin):
        KERNELS[twin.__name__] = Kernel(twin, inputs, wrt)
        return twin

    return register


def normal(*shapes):
    return lambda rng: [rng.normal(size=shape) * 0.3 for shape in shapes]


@kernel(normal(200_000), wrt=(0,))
def lse(jax, jnp, x):
    return jax.nn.logsumexp(x)


@kernel(lambda rng: [rng.normal(size=64), 16_384], wrt=(0,))
def llsq(jax, jnp, c, n):
    t = jnp.linspace(-1, 1, n)
    return 0.5 * jnp.sum((jnp.sign(t) - jnp.polyval(c[::-1], t, unroll=32)) ** 2)


@kernel(normal(25, (25, 20), (25, 20, 20), (1000, 20)), wrt=(0, 1, 2))
def gmm(jax, jnp, alpha, mu, q, x):
    z = jnp.einsum("kij,nkj->nki", jnp.tril(q), x[:, None] - mu)
    return jax.nn.logsumexp(alpha - 0.5 * (z * z).sum(-1), axis=1).sum()


@kernel(lambda rng: [np.array([9.8, 0.01, 1.0]), 200_000], wrt=(0,))
def ode(jax, jnp, p, n):
    def step(state, _):
        x, v, loss = state
        v = v - 1e-3 * (p[0] * jnp.sin(x) + p[1] * v)
        x = x + 1e-3 * v
        return (x, v, loss + x * x), None

    return jax.lax.scan(step, (p[2], 0.0, 0.0), length=n)[0][2]


@kernel(lambda rng: [rng.normal(size=2048), rng.uniform(0.1, 0.4, 2048), 1000], wrt=(0, 1))
def heat(jax, jnp, u, k, n):
    def step(u, _):
        c = u[1:-1]
        return u.at[1:-1].set(c + k[1:-1] * (u[:-2] + u[2:] - 2 * c)), None

    return (jax.lax.scan(step, u, length=n)[0] ** 2).sum()


@kernel(normal(1000, 1000, 1000), wrt=(0, 1, 2))
def nbody(jax, jnp, x, y, z):
    r2 = sum((c[:, None] - c) ** 2 for c in (x, y, z))
    return jnp.tril(1 / jnp.sqrt(r2 + 0.01), -1).sum()


@kernel(normal((256, 128), (128, 256), (256, 16)), wrt=(1, 2))
def mlp(jax, jnp, x, w1, w2):
    return ((jnp.tanh(x @ w1) @ w2) ** 2).sum()


@kernel(normal((256, 32), (256, 64), 256, (200, 32), (200, 64)), wrt=(0, 1, 2))
def lstm(jax, jnp, w, u, b, x, y):
    def step(state, given):
        hidden, cell = state
        enter, forget, output, update = jnp.split(b + w @ given + u @ hidden, 4)
        cell = jax.nn.sigmoid(forget) * cell + jax.nn.sigmoid(enter) * jnp.tanh(update)
        hidden = jax.nn.sigmoid(output) * jnp.tanh(cell)
        return (hidden, cell), hidden

    start = jnp.zeros(y.shape[1])
    return ((jax.lax.scan(step, (start, start), x)[1] - y) ** 2).sum()


def sparse_examples(rng, rows=20_000, features=5000):
    starts = np.concatenate([[0], np.cumsum(rng.integers(4, 28, rows))])
    weights, values = normal(features, starts[-1])(rng)
    return [weights, values, rng.integers(0, features, starts[-1]), starts, rng.choice([-1.0, 1.0], rows)]


@kernel(sparse_examples, wrt=(0,))
def csr(jax, jnp, w, values, columns, starts, labels):
    rows = jnp.cumsum(jnp.zeros_like(columns).at[starts[1:-1]].add(1))
    scores = jax.ops.segment_sum(values * w[columns], rows, len(labels), indices_are_sorted=True)
    return jnp.log1p(jnp.exp(-labels * scores)).sum()


def scene(rng, cameras=50, points=5000, observations=30_000):
    poses, positions, seen = normal((cameras, 9), (points, 3), (observations, 2))(rng)
    poses[:, 5:7] += 5  # Well in front of the points, with a long lens.
    return [poses, positions, rng.integers(0, [cameras, points], (observations, 2)), seen]


@kernel(scene, wrt=(0, 1))
def bundle(jax, jnp, cameras, points, pairs, seen):
    def error(camera, point, image):
        angle = jnp.sqrt((camera[:3] ** 2).sum())
        axis, cos = camera[:3] / angle, jnp.cos(angle)
        p = point * cos + jnp.cross(axis, point) * jnp.sin(angle) + axis * (axis @ point) * (1 - cos) + camera[3:6]
        flat = p[:2] / p[2]
        r2 = flat @ flat
        return ((camera[6] * (1 + r2 * (camera[7] + camera[8] * r2)) * flat - image) ** 2).sum()

    return jax.vmap(error)(cameras[pairs[:, 0]], points[pairs[:, 1]], seen).sum()
