"""Times the gradients of neural networks against eager PyTorch's, on one core: `python networks.py [NAME...]`.

It needs `torch` and `torch-mlir`. Each network is exported with its loss, and with its weights as arguments.
"""

import sys
import time
from collections.abc import Callable

import numpy as np
import torch
from torch import nn

import enzyme_mlir as em

CLASSES = 10


def convolution(inputs: int, outputs: int, side: int, stride: int = 1, groups: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, side, stride, side // 2, groups=groups, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.path = nn.Sequential(convolution(inputs, outputs, 3, stride), nn.ReLU(), convolution(outputs, outputs, 3))
        self.shortcut = nn.Identity() if stride == 1 else convolution(inputs, outputs, 1, stride)

    def forward(self, x):
        return torch.relu(self.path(x) + self.shortcut(x))


def resnet18() -> nn.Module:
    layers = [convolution(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    for inputs, outputs in [(64, 64), (64, 128), (128, 256), (256, 512)]:
        layers += [Residual(inputs, outputs, outputs // inputs), Residual(outputs, outputs, 1)]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, CLASSES))


def separable() -> nn.Module:
    """The first layers of a MobileNet."""
    layers = [convolution(3, 32, 3, 2), nn.ReLU()]
    for inputs, outputs, stride in [(32, 64, 1), (64, 128, 2), (128, 128, 1)]:
        layers += [
            convolution(inputs, inputs, 3, stride, inputs),
            nn.ReLU(),
            convolution(inputs, outputs, 1),
            nn.ReLU(),
        ]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, CLASSES))


def mlp() -> nn.Module:
    return nn.Sequential(nn.Linear(784, 512), nn.ReLU(), nn.Linear(512, 256), nn.Tanh(), nn.Linear(256, CLASSES))


def cnn() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.AvgPool2d(2)),
        *(nn.Flatten(), nn.Linear(32 * 7 * 7, 64), nn.ReLU(), nn.Linear(64, CLASSES)),
    )


class Transformer(nn.Module):
    def __init__(self, width: int = 256, heads: int = 4) -> None:
        super().__init__()
        self.heads = heads
        self.project, self.merge = (
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width)),
            nn.Linear(width, width),
        )
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self.classify = nn.Linear(width, CLASSES)

    def forward(self, x):
        query, key, value = (
            each.unflatten(2, (self.heads, -1)).transpose(1, 2) for each in self.project(x).chunk(3, 2)
        )
        weights = torch.softmax(query @ key.transpose(2, 3) / query.shape[3] ** 0.5, dim=3)
        x = x + self.merge((weights @ value).transpose(1, 2).flatten(2))
        return self.classify((x + self.feed(x)).mean(1))


# Each network, and the shape of its input. In training, batch norm uses the batch's own statistics.
NETWORKS = {
    "mlp": (mlp, (128, 784)),
    "cnn": (cnn, (32, 1, 28, 28)),
    "transformer": (Transformer, (4, 128, 256)),
    "separable": (lambda: separable().eval(), (4, 3, 112, 112)),
    "resnet18": (lambda: resnet18().eval(), (2, 3, 224, 224)),
    "resnet18-training": (lambda: torch.func.replace_all_batch_norm_modules_(resnet18()), (2, 3, 224, 224)),
}


class Loss(nn.Module):
    """Cross entropy, as a function of the inputs, the labels, the weights and the stored statistics."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        names = [name for name, _ in (*network.named_parameters(), *network.named_buffers())]
        self.logits = lambda x, state: torch.func.functional_call(network, dict(zip(names, state, strict=True)), x)

    def forward(self, x, labels, *state):
        return -(labels * torch.log_softmax(self.logits(x, state), dim=1)).sum(dim=1).mean()


def problem(name: str) -> tuple[Loss, list[torch.Tensor], tuple[int, ...]]:
    """The loss, its arguments, and the positions of the weights among them."""
    torch.manual_seed(0)
    make, shape = NETWORKS[name]
    network, labels = make(), nn.functional.one_hot(torch.arange(shape[0]) % CLASSES, CLASSES).float()
    weights = list(network.parameters())
    arguments = [torch.randn(shape), labels, *weights, *network.buffers()]
    return Loss(network), arguments, tuple(range(2, 2 + len(weights)))


def exported(loss: Loss, arguments: list[torch.Tensor]) -> str:
    from torch_mlir import fx

    examples = [each.detach() for each in arguments]
    return str(fx.export_and_import(loss, *examples, output_type="linalg-on-tensors", func_name="loss"))


def best_milliseconds(*calls: Callable[[], object], seconds: float = 3) -> list[float]:
    """Taking turns, so that a busy moment is not held against one of them."""
    best, end = [np.inf] * len(calls), time.process_time() + seconds
    while time.process_time() < end:
        for position, call in enumerate(calls):
            start = time.process_time()
            call()
            best[position] = min(best[position], 1e3 * (time.process_time() - start))
    return best


def compare(name: str) -> list[float]:
    """Our time and PyTorch's, once the gradients are seen to agree."""
    loss, arguments, wrt = problem(name)
    gradient, arrays = (
        em.parse(exported(loss, arguments)).grad("loss", wrt=wrt),
        [x.detach().numpy() for x in arguments],
    )

    def theirs() -> tuple[torch.Tensor, ...]:
        return torch.autograd.grad(loss(*arguments), [arguments[position] for position in wrt])

    # Rounding may put a value on the other side of a ReLU, so single cells can differ by much more than the norm.
    for found, expected in zip(gradient(*arrays), theirs(), strict=True):
        assert np.linalg.norm(found - expected.numpy()) <= 1e-2 * expected.norm()
    return best_milliseconds(lambda: gradient(*arrays), theirs)


def main() -> None:
    torch.set_num_threads(1)
    em.set_threads(1)
    print("| Network | Ours, ms | PyTorch, ms | Ours / PyTorch |\n|---|--:|--:|--:|")
    for name in sys.argv[1:] or NETWORKS:
        ours, theirs = compare(name)
        print(f"| `{name}` | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
