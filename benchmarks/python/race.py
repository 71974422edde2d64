"""The kernels of the race, as a Python programmer would write them."""

import math

import numpy as np


def lse(x):
    top = x.max()
    return top + np.log(np.exp(x - top).sum())


def llsq(c, n):
    total = 0.0
    for t in np.linspace(-1, 1, n):
        value = 0.0
        for coefficient in c[::-1]:
            value = value * t + coefficient
        total += (np.sign(t) - value) ** 2
    return total / 2


def gmm(alpha, mu, q, x):
    total = 0.0
    for point in x:
        scores = np.empty(len(alpha))
        for k in range(len(alpha)):
            norm = 0.0
            for i in range(len(point)):
                norm += (q[k, i, : i + 1] @ (point - mu[k])[: i + 1]) ** 2
            scores[k] = alpha[k] - norm / 2
        total += lse(scores)
    return total


def ode(p, n):
    gravity, friction, x = p
    v = loss = 0.0
    for _ in range(n):
        v -= 1e-3 * (gravity * math.sin(x) + friction * v)
        x += 1e-3 * v
        loss += x * x
    return loss


def heat(start, k, n):
    u = start.copy()
    for _ in range(n):
        u[1:-1] += k[1:-1] * (u[:-2] + u[2:] - 2 * u[1:-1])
    return np.sum(u**2)


def nbody(x, y, z):
    energy = 0.0
    for i in range(len(x)):
        for j in range(i):
            energy += 1 / math.sqrt((x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2 + (z[i] - z[j]) ** 2 + 0.01)
    return energy


def mlp(x, w1, w2):
    return np.sum((np.tanh(x @ w1) @ w2) ** 2)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def lstm(w, u, b, x, y):
    hidden, cell, loss = np.zeros(y.shape[1]), np.zeros(y.shape[1]), 0.0
    for given, wanted in zip(x, y, strict=True):
        enter, forget, output, update = np.split(b + w @ given + u @ hidden, 4)
        cell = sigmoid(forget) * cell + sigmoid(enter) * np.tanh(update)
        hidden = sigmoid(output) * np.tanh(cell)
        loss += np.sum((hidden - wanted) ** 2)
    return loss


def csr(w, values, columns, starts, labels):
    loss = 0.0
    for row, label in enumerate(labels):
        entries = slice(starts[row], starts[row + 1])
        loss += np.log1p(np.exp(-label * (values[entries] @ w[columns[entries]])))
    return loss


def bundle(cameras, points, pairs, seen):
    loss = 0.0
    for (which, where), image in zip(pairs, seen, strict=True):
        camera, point = cameras[which], points[where]
        angle = np.sqrt(camera[:3] @ camera[:3])
        axis, cos = camera[:3] / angle, np.cos(angle)
        p = point * cos + np.cross(axis, point) * np.sin(angle) + axis * (axis @ point) * (1 - cos) + camera[3:6]
        flat = p[:2] / p[2]
        r2 = flat @ flat
        loss += np.sum((camera[6] * (1 + r2 * (camera[7] + camera[8] * r2)) * flat - image) ** 2)
    return loss
