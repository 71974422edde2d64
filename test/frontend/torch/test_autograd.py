"""Whatever decides where PyTorch's gradient flows decides the same for us. Each test is one compilation."""

import torch
import torch.nn.functional as F
from torch import nn, randn, tensor
from torch.utils.checkpoint import checkpoint

from frontend.torch.agreement import assert_agrees


def test_ways_to_stop_a_gradient():
    def f(x):
        y = x.sin()
        with torch.no_grad():
            view, doubled = y[1:], y * 2
            with torch.enable_grad():
                again = y * 3
        with torch.inference_mode():
            inferred = (y + 1).reshape(1, 3)
        cut = y.detach().requires_grad_()
        stopped = (
            y.data,
            y.detach()[0],
            view.sum(),
            doubled,
            inferred.clone(),
            cut,
            cut[1:][0],
            view[0],
            y.long(),
            x.new_tensor(2.0),
        )
        return [x * each for each in (*stopped, again)]

    assert_agrees(f, randn(3))


def test_writes_through_views_and_detached_tensors():
    def f(x, w):
        y = x * 1
        row, corner = y[0], y.t()[1:, 1]
        row.mul_(w)
        y.diagonal().add_(w[:2])
        y.view(-1)[::4] = w[0]
        clipped = x * 2
        clipped.data.clamp_(-1, 1)
        with torch.no_grad():
            clipped[0] *= 3
        shared = x * 3
        alias = shared.detach()
        alias[1] = w
        total = torch.zeros(4)
        head = total[:3]
        total[1:] += w
        left, right = (x + 1).unsafe_chunk(2)
        turned = torch.add(x.detach(), 1, out=torch.empty(2, 3)).t_()
        return y, row, corner, clipped * x, shared * x, alias * x, head, left.sigmoid_() * right, turned * x.t()

    assert_agrees(f, randn(2, 3), randn(3))


def test_conjugated_views():
    def f(z, w):
        changed = z * 2
        changed.conj().mul_(w)
        return z.conj() * w, z.conj().imag.sin(), z.detach().conj() * w, changed, torch.fft.hfft(z.real)

    assert_agrees(f, randn(3, dtype=torch.complex64), randn(3, dtype=torch.complex64))


def test_padding_and_indices_that_repeat():
    def f(table, words, new):
        written = table.clone()
        written[words] = new
        largest = table.scatter_reduce(0, words[:, None].expand(4, 2), new, "amax")
        return F.embedding(words, table, padding_idx=-1), written, largest, table[-words]

    assert_agrees(
        f, tensor([[1.0, 2], [0, 3], [1, 1]]), tensor([2, 0, 0, 1]), tensor([[1.0, 0], [1, 2], [1, 5], [0, 3]])
    )


def test_losses_and_functions_at_their_kinks():
    def f(x, y):
        p = (x / 2).clamp(0, 1)
        losses = F.smooth_l1_loss, F.huber_loss, F.l1_loss, F.binary_cross_entropy_with_logits
        each = [loss(x, y, reduction="none") for loss in losses]
        singular = p.sqrt(), torch.atan2(x, y), x.clamp(y, y.abs()), x.median(), x.cummax(0).values, (x * 0).std()
        return *each, *singular, F.binary_cross_entropy(p, y.detach().sigmoid().round(), reduction="none")

    assert_agrees(f, tensor([0.0, 1, 1, -1, 2, 0]), tensor([0.0, 0, 1, 1, 1, 2]))


def test_a_function_with_several_results_and_saved_tensors():
    class Scale(torch.autograd.Function):
        @staticmethod
        def forward(x, factor, bias):
            return (x * factor + bias).exp(), x.argmax(), x.sum()

        @staticmethod
        def setup_context(ctx, inputs, output):
            ctx.factor = inputs[1].abs()
            ctx.save_for_backward(output[0])

        @staticmethod
        @torch.autograd.function.once_differentiable
        def backward(ctx, d, _, d_sum):
            (out,) = ctx.saved_tensors
            return (d * out).clamp(-0.5, 0.5) * ctx.factor + d_sum, d * weights, None

    class Doubled(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.mark_dirty(x)
            return x.mul_(2)

        @staticmethod
        def backward(ctx, d):
            return d * 5

    scale, weights = Scale.apply, randn(3)

    def f(x, factor, bias):
        y = x + 1
        Doubled.apply(y)
        return *scale(x, factor, bias), y

    assert_agrees(f, randn(3), tensor(0.5), randn(3))


def test_a_gradient_inside_the_loss_and_checkpoints():
    class Residual(nn.Module):
        def __init__(self):
            super().__init__()
            self.net = nn.Sequential(nn.Linear(1, 3), nn.Tanh(), nn.Linear(3, 1))

        def forward(self, x):
            x = x.detach().requires_grad_()
            u = checkpoint(self.net, x, use_reentrant=False)
            (slope,) = torch.autograd.grad(u.sum(), x, create_graph=True)
            (curvature,) = torch.autograd.grad(slope.sum(), x, retain_graph=True)
            return (slope * curvature - u).square().mean()

    assert_agrees(Residual(), randn(4, 1))


def test_random_numbers_are_those_that_pytorch_would_draw():
    assert_agrees(lambda x: F.dropout(x.t(), 0.4).t() + x.exp() * torch.randn_like(x) * torch.rand(3), randn(5, 3))


def test_constants_may_decide_shapes():
    def f(x):
        count = torch.ones(3).cumsum(0)[1:].mul_(2).sum().item()
        changed = torch.zeros(3)
        changed[0] = x[0, 0]
        return x[~torch.eye(3, dtype=torch.bool)] / count, torch.cov(x), x * torch.hann_window(3), changed.exp()

    assert_agrees(f, randn(3, 3))


def test_samples_of_a_categorical_distribution():
    def f(x):
        policy = torch.distributions.Categorical(logits=x)
        return policy.log_prob(policy.sample()), torch.multinomial(x.exp(), 2)

    assert_agrees(f, randn(5, 4))


def test_the_pseudoinverse_at_equal_singular_values_and_at_a_low_rank():
    stack = torch.stack([torch.eye(3, 2), tensor([[1.0, 2], [2, 4], [0, 0]]), randn(3, 2)]).double()
    assert_agrees(torch.linalg.pinv, stack)


def test_bags_antialiasing_and_a_gaussian_likelihood():
    def f(table, weights, words, starts):
        weighted = F.embedding_bag(words, table, starts, mode="sum", per_sample_weights=weights)
        mean = F.embedding_bag(words, table, starts, padding_idx=1, include_last_offset=True)
        image = F.interpolate(table[None, None], (2, 3), mode="bicubic", antialias=True)
        return weighted, mean, image, F.gaussian_nll_loss(table, table.flip(0), table.exp())

    assert_agrees(f, randn(5, 4), randn(5), tensor([0, 1, 4, 4, 2]), tensor([0, 3, 3, 5]))
