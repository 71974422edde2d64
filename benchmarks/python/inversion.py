"""The misfit of a wave inversion, whose two arrays swap their names at each step."""

import numpy as np


def wave(speed, observed, steps):
    before, now = np.zeros_like(speed), np.exp(-(np.linspace(-5, 5, len(speed)) ** 2))
    for _ in range(steps):
        before[1:-1] = 2 * now[1:-1] - before[1:-1] + speed[1:-1] * np.diff(now, 2)
        before, now = now, before
    return np.sum((now - observed) ** 2)
