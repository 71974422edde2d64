"""Times the gradients of JAX and PyTorch on the GPU, where they are installed, beside those in times.txt.

It runs in a bundle, with any Python that has them. `--cpu` tries this script where there is no GPU.
"""

import importlib
import json
import os
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent


def lse(torch, x):
    return torch.logsumexp(x, 0)


def llsq(torch, c, n):
    t = torch.linspace(-1, 1, n, dtype=c.dtype, device=c.device)
    return 0.5 * ((t.sign() - torch.vander(t, len(c), increasing=True) @ c) ** 2).sum()


def gmm(torch, alpha, mu, q, x):
    z = torch.einsum("kij,nkj->nki", q.tril(), x[:, None] - mu)
    return torch.logsumexp(alpha - 0.5 * (z * z).sum(-1), 1).sum()


def heat(torch, u, k, n):
    for _ in range(n):
        u = torch.cat([u[:1], u[1:-1] + k[1:-1] * (u[:-2] + u[2:] - 2 * u[1:-1]), u[-1:]])
    return (u**2).sum()


def nbody(torch, x, y, z):
    return (sum((c[:, None] - c) ** 2 for c in (x, y, z)) + 0.01).rsqrt().tril(-1).sum()


def mlp(torch, x, w1, w2):
    return (((x @ w1).tanh() @ w2) ** 2).sum()


def csr(torch, w, values, columns, starts, labels):
    rows = torch.repeat_interleave(starts.diff(), output_size=len(values))
    return (-labels * torch.zeros_like(labels).index_add(0, rows, values * w[columns])).exp().log1p().sum()


def bundle(torch, cameras, points, pairs, seen):
    camera, point = cameras[pairs[:, 0]], points[pairs[:, 1]]
    angle = camera[:, :3].norm(dim=1, keepdim=True)
    axis, cos = camera[:, :3] / angle, angle.cos()
    along = axis * (axis * point).sum(1, keepdim=True) * (1 - cos)
    p = point * cos + torch.linalg.cross(axis, point) * angle.sin() + along + camera[:, 3:6]
    flat = p[:, :2] / p[:, 2:]
    r2 = (flat * flat).sum(1, keepdim=True)
    return ((camera[:, 6:7] * (1 + r2 * (camera[:, 7:8] + camera[:, 8:] * r2)) * flat - seen) ** 2).sum()


IN_TORCH = {twin.__name__: twin for twin in (lse, llsq, gmm, heat, nbody, mlp, csr, bundle)}


def of_torch(torch, name, arguments, wrt, device):
    """As a user first writes it: eagerly, with no `torch.compile`."""
    given = [each if isinstance(each, int) else torch.from_numpy(each).to(device) for each in arguments]
    active = [given[position].requires_grad_() for position in wrt]

    def gradient():
        found = torch.autograd.grad(IN_TORCH[name](torch, *given), active)
        if device == "cuda":
            torch.cuda.synchronize()
        return found

    return gradient


def of_jax(jax, name, arguments, wrt, device):
    from kernels import KERNELS

    jax.config.update("jax_enable_x64", True)
    given = [each if isinstance(each, int) else jax.device_put(each, jax.devices(device)[0]) for each in arguments]
    static = [position for position, each in enumerate(given) if isinstance(each, int)]
    gradient = jax.jit(jax.grad(lambda *xs: KERNELS[name].twin(jax, jax.numpy, *xs), wrt), static_argnums=static)
    return lambda: jax.block_until_ready(gradient(*given))


def best_seconds(call):
    times, start = [], time.perf_counter()
    while len(times) < 3 or time.perf_counter() - start < 0.5:
        before = time.perf_counter()
        call()
        times.append(time.perf_counter() - before)
    return min(times)


def measure(peer, name, case, device):
    """The time in microseconds, or the reason why there is none."""
    try:
        module, np = importlib.import_module(peer), importlib.import_module("numpy")
    except ImportError:
        return "absent"
    if device == "cuda" and not (module.cuda.is_available() if peer == "torch" else module.default_backend() == "gpu"):
        return "no GPU"
    with open(HERE / f"{name}.data", "rb") as file:
        arguments = [
            np.resize(np.fromfile(file, each[0], each[1]), each[2]) if isinstance(each, list) else each
            for each in case["arguments"]
        ]
    gradient = (of_torch if peer == "torch" else of_jax)(module, name, arguments, tuple(case["wrt"]), device)
    norms = [float((each * each).sum()) ** 0.5 for each in gradient()]
    return f"{1e6 * best_seconds(gradient):.1f}" if np.allclose(norms, case["norms"], rtol=1e-6) else "disagrees"


def main():
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    cases, device = json.loads((HERE / "peers.json").read_text()), "cpu" if "--cpu" in sys.argv else "cuda"
    print(f"{'gradient, us':20} {'ours':>12} {'JAX':>12} {'PyTorch':>12}")
    for name, seconds in map(str.split, (HERE / "times.txt").read_text().splitlines()):
        if name in cases and name in IN_TORCH:
            jax, torch = (measure(peer, name, cases[name], device) for peer in ("jax", "torch"))
            print(f"{name:20} {1e6 * float(seconds):12.1f} {jax:>12} {torch:>12}", flush=True)


if __name__ == "__main__":
    main()
