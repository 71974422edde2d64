"""The kernels of `examples/gpu`, on the host: their values against NumPy, and their derivatives against differences."""

import re
from pathlib import Path

import numpy as np
import pytest

import enzyme_mlir as em
from harness.kernels import check

EXAMPLES = Path(__file__).parents[2] / "examples" / "gpu"


def numbers(*shape):
    return np.random.default_rng(sum(shape)).uniform(0.5, 1.5, shape)


def stencil(u, viscosity, _):
    left, right = np.roll(u, 1), np.roll(u, -1)
    return u + viscosity * (left - 2 * u + right) - 0.1 * u * (right - left)


def nbody(bodies, softening, _):
    gaps = bodies[None, :, :3] - bodies[:, None, :3]
    return np.einsum("j,ij,ijk->ik", bodies[:, 3], ((gaps**2).sum(2) + softening) ** -1.5, gaps)


def scatter(positions, charges, density):
    cells, fractions = np.divmod(positions, 1)
    for step, share in ((0, 1 - fractions), (1, fractions)):
        density = density + np.bincount((cells.astype(int) + step) % density.size, charges * share, density.size)
    return density


def boltzmann(old, omega, _):
    velocities = np.array([(q % 3 - 1, q // 3 - 1) for q in range(9)])
    weights = np.where(velocities == 0, 2 / 3, 1 / 6).prod(1)
    f = np.array([np.roll(each, (y, x), (0, 1)) for each, (x, y) in zip(old, velocities, strict=True)])
    u = np.einsum("qa,qyx->ayx", velocities, f) / f.sum(0)
    along = np.einsum("qa,ayx->qyx", velocities, u)
    return f + omega * (weights[:, None, None] * f.sum(0) * (1 + 3 * along + 4.5 * along**2 - 1.5 * (u**2).sum(0)) - f)


# No size is a multiple of a block's.
CASES = {
    "matmul": (lambda a, b, _: a @ b, numbers(17, 20), numbers(20, 19), numbers(17, 19)),
    "reduction": (np.linalg.norm, numbers(300)),
    "stencil": (stencil, numbers(150), 0.2, numbers(150) + 1),
    "nbody": (nbody, numbers(45, 4), 0.1, numbers(45, 3)),
    "scatter": (scatter, np.arange(70) * 0.3 % 7 + 0.05, numbers(70), numbers(7)),
    "boltzmann": (boltzmann, numbers(9, 10, 11), 1.2, numbers(9, 10, 11) + 1),
}


def as_f(name):
    """The example as a function `@f` that returns a number."""
    source = (EXAMPLES / f"{name}.mlir").read_text()
    if name == "reduction":
        return source.replace("@reduction", "@f")
    source = re.sub(rf"@{name}(\(.*\)) {{", r"@f\1 -> f64 {", source)
    return source.replace("  return\n", "  %nothing = arith.constant 0.0 : f64\n  return %nothing : f64\n")


@pytest.mark.parametrize(("name", "order"), [*((name, "lockstep") for name in CASES), ("matmul", "shuffled")])
def test_example(name, order):
    reference, *arguments = CASES[name]
    f = check(as_f(name), *arguments, order=order)
    wanted, memory = np.ravel(reference(*arguments)), f.point.copy()
    result = f.run("primal", memory, 0 * memory)
    np.testing.assert_allclose(result if name == "reduction" else memory[-wanted.size :], wanted, rtol=1e-12)
    for kernel in re.findall(r"gpu\.launch .*?gpu\.terminator", f.text, re.S):
        assert "memref.alloc(" not in kernel


@pytest.mark.parametrize("name", ["reduction"])
def test_from_python(name):
    reference, first, *others = CASES[name]
    value, pullback = em.load(EXAMPLES / f"{name}.mlir").vjp(name)(first, *others)
    np.testing.assert_allclose(value, reference(first, *others), rtol=1e-12)
    weights, direction = numbers(*np.shape(value)), numbers(*first.shape) - 0.7
    ahead, behind = (np.sum(weights * reference(first + h * direction, *others)) for h in (1e-6, -1e-6))
    assert np.vdot(pullback(weights[()]), direction) == pytest.approx((ahead - behind) / 2e-6, rel=1e-6)


STEPS = """
func.func @f(%start: !bodies, %steps: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %softening = arith.constant 0.5 : f64
  %dt = arith.constant 0.001 : f64
  %n = memref.dim %start, %c0 : !bodies
  %bodies = gpu.alloc (%n) : !bodies
  gpu.memcpy %bodies, %start : !bodies, !bodies
  scf.for %step = %c0 to %steps step %c1 {
    %pulls = gpu.alloc (%n) : !vectors
    func.call @nbody(%bodies, %softening, %pulls) : (!bodies, f64, !vectors) -> ()
    gpu.launch blocks(%i, %by, %bz) in (%gx = %n, %gy = %c1, %gz = %c1)
               threads(%k, %ty, %tz) in (%sx = %c3, %sy = %c1, %sz = %c1) {
      %x = memref.load %bodies[%i, %k] : !bodies
      %pull = memref.load %pulls[%i, %k] : !vectors
      %moved = math.fma %dt, %pull, %x : f64
      memref.store %moved, %bodies[%i, %k] : !bodies
      gpu.terminator
    }
    gpu.dealloc %pulls : !vectors
  }
  gpu.memcpy %start, %bodies : !bodies, !bodies
  gpu.dealloc %bodies : !bodies
  return %dt : f64
}"""


@pytest.mark.parametrize("max_tape", [None, 20_000])
def test_a_time_loop_keeps_the_bodies_and_not_their_pairs(max_tape):
    count, steps, source = 40, 20, (EXAMPLES / "nbody.mlir").read_text() + STEPS
    f = check(source, numbers(count, 4), steps, order="plain", max_tape=max_tape)
    assert f.program.peak < (25_000 if max_tape else 2 * steps * count * 4 * 8)
