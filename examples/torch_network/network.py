"""A small convolutional classifier and its loss. Run as a script, it writes `network.mlir` with torch-mlir.

    pip install torch torch-mlir
    python examples/torch_network/network.py

The weights are arguments, so that the exported function can be differentiated with respect to them.
"""

from pathlib import Path

import torch
from torch.nn import functional

SHAPES = [(4, 1, 3, 3), (4,), (16, 36), (16,), (16,), (16,), (3, 16), (3,)]
BATCH, CLASSES = 5, 3


class Loss(torch.nn.Module):
    def forward(self, kernels, offsets, hidden, hidden_bias, gain, shift, last, last_bias, images, labels):
        x = functional.max_pool2d(functional.relu(functional.conv2d(images, kernels, offsets)), 2)
        x = functional.gelu(functional.linear(x.flatten(1), hidden, hidden_bias))
        x = functional.layer_norm(x, [16], gain, shift)
        logits = functional.linear(torch.tanh(x), last, last_bias)
        return -(labels * functional.log_softmax(logits, dim=1)).sum(dim=1).mean()


def sample(seed=0):
    """The weights, a batch of images, and their labels, one-hot."""
    generator = torch.Generator().manual_seed(seed)
    weights = [0.4 * torch.randn(shape, generator=generator) for shape in SHAPES]
    labels = functional.one_hot(torch.arange(BATCH) % CLASSES).float()
    return [*weights, torch.randn(BATCH, 1, 8, 8, generator=generator), labels]


if __name__ == "__main__":
    from torch_mlir import fx

    module = fx.export_and_import(Loss(), *sample(), output_type="linalg-on-tensors", func_name="loss")
    Path(__file__).with_suffix(".mlir").write_text(str(module))
