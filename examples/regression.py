"""Sample the posterior of a Bayesian regression with Mici's Hamiltonian Monte Carlo, and compare with the closed form.

pip install mici && python examples/regression.py
"""

from pathlib import Path

import mici
import numpy as np

import enzyme_mlir as em

NOISE, PRIOR, DRAWS = 0.5, 2.0, 1000


def sample_posterior(x: np.ndarray, y: np.ndarray, random: np.random.Generator) -> np.ndarray:
    density = em.load(Path(__file__).with_suffix(".mlir")).log_density("regression")

    def energy(w: np.ndarray) -> float:
        return -density({"w": w, "y": y}, x, NOISE)

    def slope_and_energy(w: np.ndarray) -> tuple[np.ndarray, float]:
        value, gradients = density.value_and_grad({"w": w, "y": y}, x, NOISE, wrt="w")
        return -gradients["w"], -value

    system = mici.systems.EuclideanMetricSystem(energy, grad_neg_log_dens=slope_and_energy)
    sampler = mici.samplers.DynamicMultinomialHMC(system, mici.integrators.LeapfrogIntegrator(system), random)
    chains = sampler.sample_chains(200, DRAWS, [np.zeros(x.shape[1])], display_progress=False)
    return chains.traces["pos"][0]


def closed_form(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    covariance = np.linalg.inv(x.T @ x / NOISE**2 + np.eye(x.shape[1]) / PRIOR**2)
    return covariance @ x.T @ y / NOISE**2, covariance


def main() -> None:
    random = np.random.default_rng(0)
    x = random.normal(size=(40, 3))
    y = x @ [1.5, -2.0, 0.3] + NOISE * random.normal(size=len(x))
    draws, (mean, covariance) = sample_posterior(x, y, random), closed_form(x, y)
    print("weight      mean     exact  deviation     exact")
    for number, row in enumerate(zip(draws.mean(0), mean, draws.std(0), np.diag(covariance) ** 0.5, strict=True)):
        print(f"{number:6}{row[0]:10.4f}{row[1]:10.4f}{row[2]:11.4f}{row[3]:10.4f}")


if __name__ == "__main__":
    main()
