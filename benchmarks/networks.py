"""Times the gradients of neural networks against eager PyTorch's, on one core: `python networks.py [NAME...]`.

It needs `torch`. The two pretrained networks also need `timm` and `transformers`, which download them.
"""

import copy
import inspect
import sys
import time
from collections.abc import Callable, Iterable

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


class Classifier(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, x, labels):
        return nn.functional.cross_entropy(self.network(x), labels)


class LanguageModel(Classifier):
    def forward(self, tokens):
        return nn.functional.cross_entropy(self.network(tokens, use_cache=False).logits[0, :-1], tokens[0, 1:])


def classifying(network: nn.Module, *shape: int) -> tuple:
    return Classifier(network), torch.randn(shape), torch.arange(shape[0]) % CLASSES


def pretrained_resnet18() -> tuple:
    import timm

    return classifying(timm.create_model("resnet18.a1_in1k", pretrained=True).eval(), 2, 3, 224, 224)


def pretrained_distilgpt2() -> tuple:
    from transformers import AutoModelForCausalLM, AutoTokenizer

    name = "distilbert/distilgpt2"
    tokens = AutoTokenizer.from_pretrained(name)(inspect.getdoc(nn.Module), return_tensors="pt").input_ids
    return LanguageModel(AutoModelForCausalLM.from_pretrained(name).eval()), tokens[:, :128]


# A module that gives a loss, and its arguments. In training, batch norm uses the batch's own statistics.
NETWORKS = {
    "mlp": lambda: classifying(mlp(), 128, 784),
    "cnn": lambda: classifying(cnn(), 32, 1, 28, 28),
    "transformer": lambda: classifying(Transformer(), 4, 128, 256),
    "separable": lambda: classifying(separable().eval(), 4, 3, 112, 112),
    "resnet18-training": lambda: classifying(resnet18(), 2, 3, 224, 224),
    "resnet18": pretrained_resnet18,
    "distilgpt2": pretrained_distilgpt2,
}


def best_milliseconds(*calls: Callable[[], object], seconds: float = 3) -> list[float]:
    """Taking turns, so that a busy moment is not held against one of them."""
    best, end = [np.inf] * len(calls), time.process_time() + seconds
    while time.process_time() < end:
        for position, call in enumerate(calls):
            start = time.process_time()
            call()
            best[position] = min(best[position], 1e3 * (time.process_time() - start))
    return best


def distance(found: Iterable, expected: Iterable[torch.Tensor]) -> float:
    """That of the worst parameter's gradient, relative to its norm."""
    return max((torch.as_tensor(x) - y).norm() / y.norm() for x, y in zip(found, expected, strict=True)).item()


def compare(name: str) -> str:
    """A row of the table. The exact gradient is autograd's in double precision."""
    torch.manual_seed(0)
    loss, *arguments = NETWORKS[name]()
    parameters, start = dict(loss.named_parameters()), time.process_time()
    gradient = em.from_torch(loss, *arguments).grad("main")
    compiling = time.process_time() - start

    def ours() -> Iterable[np.ndarray]:
        return gradient(parameters, *arguments).values()

    def theirs() -> Iterable[torch.Tensor]:
        return torch.autograd.grad(loss(*arguments), list(parameters.values()))

    double = copy.deepcopy(loss).double()
    exact = double(*(each.double() if each.is_floating_point() else each for each in arguments))
    exact = torch.autograd.grad(exact, list(double.parameters()))
    errors = [distance(ours(), theirs()), distance(ours(), exact), distance(theirs(), exact)]
    # Rounding may put a value on the other side of a ReLU, which changes the gradient by much more than itself.
    assert errors[0] < 1e-2, errors
    times = best_milliseconds(ours, theirs)
    cells = [f"{compiling:.0f}", *(f"{each:.0e}" for each in errors), *(f"{each:.1f}" for each in times)]
    return f"| `{name}` | {' | '.join(cells)} | {times[0] / times[1]:.2f} |"


def main() -> None:
    del sys.path[0]  # Our folder `kernels` would hide the package that `transformers` needs.
    torch.set_num_threads(1)
    em.set_threads(1)
    errors = "Ours - PyTorch | Ours - exact | PyTorch - exact"
    print(f"| Network | Compiling, s | {errors} | Ours, ms | PyTorch, ms | Ours / PyTorch |\n|---|{'--:|' * 7}")
    for name in sys.argv[1:] or NETWORKS:
        print(compare(name), flush=True)


if __name__ == "__main__":
    main()
