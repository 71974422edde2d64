"""Find what is hidden in a membrane from the waves that reach its edges. The model is plain Python and NumPy."""

import time

import numpy as np

import enzyme_mlir as em

SIZE, STEPS, ITERATIONS = 40, 160, 80
SOURCES = np.array([[2, 2], [2, 20], [2, 37], [20, 37], [37, 37], [37, 20], [37, 2], [20, 2]])


def record(speed, row, column):
    """Strike the membrane at one point. Returns the motion along its four edges at each step."""
    before, now = np.zeros_like(speed), np.zeros_like(speed)
    edges = np.empty((STEPS, 4, len(speed)))
    for step in range(STEPS):
        middle = now[1:-1, 1:-1]
        curvature = now[2:, 1:-1] + now[:-2, 1:-1] + now[1:-1, 2:] + now[1:-1, :-2] - 4 * middle
        before[1:-1, 1:-1] = 2 * middle - before[1:-1, 1:-1] + speed[1:-1, 1:-1] ** 2 * curvature
        before[row, column] += np.exp(-(((step - 15) / 5) ** 2))
        before, now = now, before
        edges[step, 0], edges[step, 1], edges[step, 2], edges[step, 3] = now[1], now[-2], now[:, 1], now[:, -2]
    return edges


def misfit(speed, observed):
    total = 0.0
    for shot in range(len(SOURCES)):
        total += np.sum((record(speed, SOURCES[shot, 0], SOURCES[shot, 1]) - observed[shot]) ** 2)
    return total


def hidden_speed():
    """A slow ring around a fast spot."""
    y, x = np.mgrid[-1 : 1 : SIZE * 1j, -1 : 1 : SIZE * 1j]
    radius = np.hypot(x - 0.1, y + 0.05)
    return 0.5 - 0.04 * np.exp(-(((radius - 0.5) / 0.15) ** 2)) + 0.04 * np.exp(-((radius / 0.2) ** 2))


def picture(speed):
    shades = np.clip(np.rint((speed[1:-1:2, 1:-1] - 0.5) / 0.02), -2, 2).astype(int)
    return ["".join("#+ .o"[shade + 2] for shade in row) for row in shades]


def main():
    truth = hidden_speed()
    observed = np.stack([record(truth, row, column) for row, column in SOURCES])
    value_and_grad = em.value_and_grad(misfit)

    speed, momentum, scale = np.full((SIZE, SIZE), 0.5), 0.0, 0.0
    first, _ = value_and_grad(speed, observed)
    start = time.perf_counter()
    for iteration in range(1, ITERATIONS + 1):  # Adam.
        value, gradient = value_and_grad(speed, observed)
        momentum, scale = 0.8 * momentum + 0.2 * gradient, 0.99 * scale + 0.01 * gradient**2
        speed -= 0.002 * momentum / (np.sqrt(scale / (1 - 0.99**iteration)) + 1e-12)
    seconds = time.perf_counter() - start

    print(f"{'hidden':^38}   {'found':^38}".rstrip())
    for hidden, found in zip(picture(truth), picture(speed), strict=True):
        print(f"{hidden} | {found}".rstrip())
    print(f"The misfit fell from {first:.3g} to {value:.3g} in {ITERATIONS} gradients, which took {seconds:.1f} s.")


if __name__ == "__main__":
    main()
