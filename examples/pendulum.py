"""Recover a pendulum's stiffness, damping and first angle from noisy angles, with a compiled gradient."""

import argparse
from pathlib import Path

import numpy as np

import enzyme_mlir as em

NAMES = ("stiffness", "damping", "first angle")
TRUTH = np.array([9.81, 0.25, 1.2])
GUESS = np.array([8.0, 0.5, 0.8])
SAMPLES, SECONDS_APART, NOISE = 160, 0.05, 0.05


def minimise(value_and_grad, x):
    """BFGS with a backtracking line search."""
    value, gradient = value_and_grad(x)
    inverse = np.eye(len(x)) / (10 * np.linalg.norm(gradient))
    for _ in range(200):
        if np.linalg.norm(gradient) < 1e-5:
            break
        step = -inverse @ gradient
        while not (trial := value_and_grad(x + step))[0] <= value + 1e-4 * gradient @ step:
            step /= 2
        change = trial[1] - gradient
        if (curvature := step @ change) > 0:
            left = np.eye(len(x)) - np.outer(step, change) / curvature
            inverse = left @ inverse @ left.T + np.outer(step, step) / curvature
        x, (value, gradient) = x + step, trial
    return x


def draw(observed, guessed, fitted):
    """The three series, as SVG."""

    def points(angles):
        return [(50 + 660 * i / (len(angles) - 1), 170 - 95 * angle) for i, angle in enumerate(angles)]

    def line(angles, style):
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points(angles))
        return f'<polyline points="{path}" fill="none" stroke-width="2" {style}/>'

    seconds = np.arange(int(SECONDS_APART * (len(observed) - 1)) + 1)
    ticks = 50 + 660 * seconds / (SECONDS_APART * (len(observed) - 1))
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 730 330" font-family="sans-serif" font-size="13">',
        '<rect width="730" height="330" fill="white"/>',
        *(f'<path d="M50 {170 - 95 * angle}h660" stroke="#ddd"/>' for angle in (-1, 0, 1)),
        *(f'<text x="42" y="{174 - 95 * angle}" text-anchor="end">{angle} rad</text>' for angle in (-1, 0, 1)),
        *(f'<text x="{x:.0f}" y="315" text-anchor="middle">{t} s</text>' for t, x in zip(seconds, ticks, strict=True)),
        line(guessed, 'stroke="#999" stroke-dasharray="5 4"'),
        line(fitted, 'stroke="#c0392b"'),
        *(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="2.2" fill="#1f4e79"/>' for x, y in points(observed)),
        '<text x="460" y="30" fill="#1f4e79">observed</text>',
        '<text x="550" y="30" fill="#777">first guess</text>',
        '<text x="650" y="30" fill="#c0392b">fit</text>',
        "</svg>\n",
    ]
    return "\n".join(parts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, nargs="?", const=Path("pendulum.svg"), help="draw the fit as SVG")
    plot = parser.parse_args().plot

    program = em.load(Path(__file__).with_suffix(".mlir"))
    misfit = program.value_and_grad("misfit")

    def swing(parameters):
        angles = np.empty(SAMPLES)
        program.function("swing")(parameters, angles)
        return angles

    observed = swing(TRUTH) + np.random.default_rng(0).normal(0, NOISE, SAMPLES)
    fitted = minimise(lambda parameters: misfit(parameters, observed), GUESS)

    print(f"{'':12}{'guess':>8}{'gradient':>10}{'fitted':>8}{'true':>8}")
    for name, guess, slope, found, true in zip(NAMES, GUESS, misfit(GUESS, observed)[1], fitted, TRUTH, strict=True):
        print(f"{name:12}{guess:8.3f}{slope:10.3f}{found:8.3f}{true:8.3f}")
    if plot:
        plot.write_text(draw(observed, swing(GUESS), swing(fitted)))


if __name__ == "__main__":
    main()
