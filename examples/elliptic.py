"""Recover the conductivity in a nonlinear elliptic equation, cell by cell, from a noisy picture of its solution."""

import argparse
import base64
import struct
import zlib
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.optimize import minimize

import enzyme_mlir as em

NOISE, SMOOTHING, PRIOR = 0.005, 0.025, 1e-6
SHADES = np.array([[31, 78, 121], [247, 247, 247], [192, 57, 43]])


def problem(n):
    """The logarithm of the true conductivity, and the sources."""
    y, x = (np.mgrid[:n, :n] + 0.5) / n
    channel = np.exp(-(((y - 0.3 - 0.12 * np.sin(7 * x)) / 0.07) ** 2))
    blocks = sum(np.exp(-((((x - centre) ** 2 + (y - 0.72) ** 2) / 0.13**2) ** 2)) for centre in (0.27, 0.73))
    return channel - blocks, 2500 * np.sin(6 * np.pi * x) * np.sin(6 * np.pi * y)


def png(field, limit):
    """A field between -limit and limit as an image of 32 shades."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    shades = np.stack([np.interp(np.linspace(0, 2, 32), range(3), part) for part in SHADES.T], 1).astype(np.uint8)
    rows = np.pad(np.clip(16 + 16 * field / limit, 0, 31).astype(np.uint8), ((0, 0), (1, 0)))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", *field.shape, 8, 3, 0, 0, 0)) + chunk(b"PLTE", shades.tobytes())
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows.tobytes(), 9)) + chunk(b"IEND", b"")


def draw(panels):
    """Titles, fields and their limits, as SVG."""
    parts = ['<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 730 270" font-family="sans-serif" font-size="13">']
    parts.append('<rect width="730" height="270" fill="white"/>')
    for left, (title, field, limit) in zip((10, 250, 490), panels, strict=True):
        image = base64.b64encode(png(field, limit)).decode()
        parts.append(f'<text x="{left + 115}" y="20" text-anchor="middle">{title}, from -{limit} to {limit}</text>')
        parts.append(f'<image x="{left}" y="30" width="230" height="230" href="data:image/png;base64,{image}"/>')
    return "\n".join([*parts, "</svg>\n"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=320, help="cells along each side")
    parser.add_argument("--steps", type=int, default=30, help="steps of L-BFGS")
    parser.add_argument("--plot", type=Path, nargs="?", const=Path("elliptic.svg"), help="draw the fields as SVG")
    options = parser.parse_args()

    program, n = em.load(Path(__file__).with_suffix(".c")), options.side
    solve, misfit = program.function("solve"), program.value_and_grad("misfit")
    truth, sources = problem(n)
    f, observed, u = sources.ravel(), np.zeros(n * n), np.zeros(n * n)
    solve(observed, np.exp(truth).ravel(), f, n)
    observed += np.random.default_rng(0).normal(0, NOISE, n * n)

    def smooth(field):
        """It is symmetric, and so its own transpose."""
        return gaussian_filter(field.reshape(n, n), SMOOTHING * n).ravel()

    def objective(z):
        k = np.exp(smooth(z))
        solve(u, k, f, n)
        value, by_k = misfit(k, u, f, observed, n)  # It starts at the solution, and takes no step.
        return n * n * value + PRIOR * z @ z, n * n * smooth(k * by_k) + 2 * PRIOR * z

    stop = {"maxiter": options.steps, "gtol": 0}
    fit = minimize(objective, np.zeros(n * n), jac=True, method="L-BFGS-B", options=stop)
    found = smooth(fit.x).reshape(n, n)
    print(f"cells: {n * n}")
    print(f"gradients: {fit.nfev}")
    print(f"misfit / noise: {np.std(u - observed) / NOISE:.3f}")
    print(f"error of log k / that of the first guess: {np.linalg.norm(found - truth) / np.linalg.norm(truth):.3f}")
    if options.plot:
        panels = ("observed u", observed.reshape(n, n), 2), ("true log k", truth, 1), ("recovered log k", found, 1)
        options.plot.write_text(draw(panels))


if __name__ == "__main__":
    main()
