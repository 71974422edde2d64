"""Learn an unknown growth law from noisy pictures of a spreading population. The simulation is C; PyTorch trains it."""

from pathlib import Path

import torch
from torch import nn

import enzyme_mlir as em

CELLS, HIDDEN, FRAMES, STEPS_PER_FRAME, DT = 32, 8, 10, 20, 0.02
DIFFUSION, NOISE = 2.0, 0.01


def growth(u):
    """The law to be found: a population that is too thin dies out."""
    return 4 * u * (1 - u) * (u - 0.25)


def observe(u):
    """Noisy frames of the true system, for a batch of first states."""
    frames = []
    for _ in range(FRAMES):
        for _ in range(STEPS_PER_FRAME):
            u = u + DT * (DIFFUSION * (u.roll(1, -1) - 2 * u + u.roll(-1, -1)) + growth(u))
        frames.append(u + NOISE * torch.randn_like(u))
    return torch.cat(frames, -1)


class Model(nn.Module):
    """The simulation as a layer. Its parameters are the network's, and the rate of diffusion."""

    def __init__(self):
        super().__init__()
        self.network = nn.Sequential(nn.Linear(1, HIDDEN), nn.Tanh(), nn.Linear(HIDDEN, 1))
        self.log_diffusion = nn.Parameter(torch.zeros(()))
        self.simulate = em.to_torch(em.load(Path(__file__).with_suffix(".c")), "simulate")

    def forward(self, starts):
        w1, b1, w2, b2 = (each.squeeze() for each in self.network.parameters())
        diffusion, room = self.log_diffusion.exp(), starts.new_zeros(FRAMES * CELLS)
        return torch.vmap(lambda start: self.simulate(start, diffusion, w1, b1, w2, b2, room))(starts)


def main():
    torch.manual_seed(0)
    places = torch.linspace(-1, 1, CELLS, dtype=torch.float64)
    starts = torch.stack([height * torch.exp(-((places / 0.4) ** 2)) for height in (0.3, 0.6, 1.0)])
    observed, model = observe(starts), Model().double()
    first, second = (
        torch.optim.Adam(model.parameters(), lr=0.02),
        torch.optim.LBFGS(model.parameters(), max_iter=300, line_search_fn="strong_wolfe"),
    )

    def misfit():
        """The mean square error, in units of the noise's."""
        model.zero_grad()
        loss = nn.functional.mse_loss(model(starts), observed) / NOISE**2
        loss.backward()
        return loss

    for _ in range(50):
        first.step(misfit)
    second.step(misfit)

    u = torch.linspace(0, 1, 11, dtype=torch.float64)
    learned = model.network(u[:, None]).squeeze().detach()
    print("   u    true  learned")
    for row in zip(u, growth(u), learned, strict=True):
        print("{:4.1f} {:7.3f} {:8.3f}".format(*row))
    print(f"diffusion, truly {DIFFUSION}: {model.log_diffusion.exp().item():.3f}")
    print(f"misfit / noise: {misfit().sqrt().item():.3f}")
    print(f"largest error of the law: {(learned - growth(u)).abs().max():.3f}")


if __name__ == "__main__":
    main()
