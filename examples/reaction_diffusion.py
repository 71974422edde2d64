"""Recover the rates of diffusion and growth of a spreading population, from one noisy picture of it."""

from pathlib import Path

import numpy as np
from pendulum import minimise

import enzyme_mlir as em

NAMES = ("diffusion", "growth")
TRUTH = np.array([0.2, 0.002])
GUESS = np.array([0.1, 0.003])
CELLS, STEPS, NOISE = 400, 3000, 0.01


def main():
    program = em.load(Path(__file__).with_suffix(".mlir"))
    misfit = program.value_and_grad("misfit")

    start = 0.5 * np.exp(-(((np.arange(CELLS) - CELLS / 2) / 10) ** 2))
    observed = start.copy()
    program.function("simulate")(TRUTH, observed, STEPS)
    observed += np.random.default_rng(0).normal(0, NOISE, CELLS)

    def in_logarithms(logarithms):
        """The rates are positive, and a hundredfold apart."""
        rates = np.exp(logarithms)
        value, gradient = misfit(rates, start, observed, STEPS)
        return value, gradient * rates

    fitted = np.exp(minimise(in_logarithms, np.log(GUESS)))

    print(f"{'':12}{'guess':>9}{'fitted':>9}{'true':>9}")
    for name, guess, found, true in zip(NAMES, GUESS, fitted, TRUTH, strict=True):
        print(f"{name:12}{guess:9.5f}{found:9.5f}{true:9.5f}")
    print(f"A gradient holds {misfit.peak_bytes / 1e3:.0f} kB; every state would be {8 * CELLS * STEPS / 1e3:.0f} kB.")


if __name__ == "__main__":
    main()
