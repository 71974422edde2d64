"""Everyday PyTorch programs. Each entry gives a module or a function, and then arguments to call it with."""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import nn, randint, randn, tensor

CORPUS: dict[str, Callable[[], tuple]] = {}


def entry(make: Callable[[], tuple]) -> Callable[[], tuple]:
    CORPUS[make.__name__] = make
    return make


# Networks


@entry
def perceptron():
    return nn.Sequential(nn.Linear(6, 8), nn.SiLU(), nn.Linear(8, 8), nn.Mish(), nn.Linear(8, 2)), randn(5, 6)


@entry
def classifier_in_training():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.norm, self.head = nn.Conv2d(2, 4, 3, padding=1), nn.BatchNorm2d(4), nn.Linear(36, 3)

        def forward(self, images, labels):
            logits = self.head(F.max_pool2d(F.relu(self.norm(self.conv(images))), 2).flatten(1))
            return F.cross_entropy(logits, labels), {"accuracy": (logits.argmax(1) == labels).float().mean()}

    return Net().train(), randn(4, 2, 6, 6), tensor([0, 2, 1, 2])


@entry
def encoder_layer():
    layer = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0, activation="gelu", batch_first=True)
    return layer, randn(2, 5, 8)


@entry
def causal_attention_with_rotary_positions():
    def attend(q, k, v):
        angles = torch.outer(torch.arange(q.shape[2]).float(), 1 / 100 ** (torch.arange(0, 4, 2) / 4))
        cos, sin = angles.cos().repeat(1, 2), angles.sin().repeat(1, 2)

        def rotate(x):
            a, b = x.chunk(2, -1)
            return x * cos + torch.cat((-b, a), -1) * sin

        return F.scaled_dot_product_attention(rotate(q), rotate(k), v, is_causal=True)

    return attend, randn(1, 2, 5, 4), randn(1, 2, 5, 4), randn(1, 2, 5, 4)


@entry
def lstm_tagger():
    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed = nn.Embedding(7, 4, padding_idx=0)
            self.lstm, self.tag = nn.LSTM(4, 3, batch_first=True), nn.Linear(3, 2)

        def forward(self, words):
            states, (last, _) = self.lstm(self.embed(words))
            return self.tag(states).log_softmax(-1), last

    return Tagger(), tensor([[3, 1, 0], [6, 3, 3]])


@entry
def gru_cell_in_a_loop():
    class Rollout(nn.Module):
        def __init__(self):
            super().__init__()
            self.cell, self.start = nn.GRUCell(2, 3), nn.Parameter(randn(3))

        def forward(self, xs):
            h, out = self.start.expand(xs.shape[1], -1), []
            for x in xs.unbind(0):
                h = self.cell(x, h)
                out.append(h)
            return torch.stack(out)

    return Rollout(), randn(3, 2, 2)


@entry
def unet_block():
    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.down, self.norm = nn.Conv2d(2, 4, 3, 2, 1, padding_mode="reflect"), nn.GroupNorm(2, 4)
            self.up = nn.ConvTranspose2d(4, 2, 3, 2, 1, output_padding=1)

        def forward(self, x):
            low = F.leaky_relu(self.norm(self.down(x)), 0.2)
            return torch.cat([x, self.up(low), F.interpolate(low, scale_factor=2, mode="bilinear")], 1)

    return Block(), randn(2, 2, 6, 6)


@entry
def squeeze_and_excite():
    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.depthwise, self.norm = nn.Conv2d(4, 4, 3, padding=2, dilation=2, groups=4), nn.BatchNorm2d(4)
            self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(4, 4, 1), nn.Hardsigmoid())

        def forward(self, x):
            y = F.hardswish(self.norm(self.depthwise(x)))
            return F.avg_pool2d(y * self.gate(y), 3, 2, 1, count_include_pad=False)

    return Block().eval(), randn(2, 4, 5, 5)


@entry
def temporal_convolutions():
    layers = nn.ConstantPad1d((2, 0), 0.0), nn.utils.parametrizations.weight_norm(nn.Conv1d(2, 6, 3)), nn.GLU(1)
    return nn.Sequential(*layers, nn.InstanceNorm1d(3, affine=True), nn.PReLU(), nn.MaxPool1d(2)), randn(2, 2, 8)


@entry
def tied_language_model():
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed, self.norm, self.head = nn.Embedding(9, 4), nn.RMSNorm(4), nn.Linear(4, 9, bias=False)
            self.head.weight = self.embed.weight

        def forward(self, tokens, targets):
            logits = self.head(self.norm(self.embed(tokens)))
            return F.cross_entropy(logits.view(-1, 9), targets.view(-1), ignore_index=-100, label_smoothing=0.1)

    return Model(), randint(9, (2, 3)), tensor([[1, 8, -100], [0, 4, 4]])


@entry
def mixture_of_experts():
    class Mixture(nn.Module):
        def __init__(self):
            super().__init__()
            self.router, self.experts = nn.Linear(3, 4), nn.Parameter(randn(4, 3, 3))

        def forward(self, x):
            scores, chosen = self.router(x).topk(2, dim=-1)
            return torch.einsum("bk,bkij,bj->bi", scores.softmax(-1), self.experts[chosen], x)

    return Mixture(), randn(5, 3)


@entry
def graph_convolution():
    def convolve(x, weight, edges):
        source, target = edges
        degree = torch.zeros(len(x)).scatter_add(0, target, torch.ones(len(target))).clamp(min=1)
        messages = (x @ weight)[source] * degree[source].rsqrt()[:, None]
        return torch.zeros(len(x), 2).index_add(0, target, messages) / degree.sqrt().unsqueeze(1)

    return convolve, randn(5, 3), randn(3, 2), tensor([[0, 1, 2, 3, 3, 1], [1, 0, 1, 1, 2, 2]])


@entry
def vector_quantiser():
    def quantise(z, codebook):
        nearest = codebook[torch.cdist(z, codebook).argmin(1)]
        loss = F.mse_loss(nearest, z.detach()) + 0.25 * F.mse_loss(z, nearest.detach())
        return z + (nearest - z).detach(), loss

    return quantise, randn(6, 3), randn(4, 3)


@entry
def running_average_buffer():
    class Centre(nn.Module):
        def __init__(self):
            super().__init__()
            self.scale = nn.Parameter(randn(3))
            self.register_buffer("centre", randn(3))
            self.register_buffer("steps", tensor(0))

        def forward(self, x):
            with torch.no_grad():
                self.centre.mul_(0.9).add_(x.mean(0), alpha=0.1)
                self.steps += 1
            return (x - self.centre) * self.scale

    return Centre(), randn(4, 3)


# Losses


@entry
def focal_loss():
    def loss(logits, targets):
        entropy = F.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        return (0.25 * (1 - torch.exp(-entropy)) ** 2 * entropy).mean()

    return loss, tensor([-90.0, -1, 0, 0.5, 3, 90]), tensor([0.0, 1, 1, 0, 1, 0])


@entry
def contrastive_loss():
    def loss(images, texts, temperature):
        logits = F.normalize(images, dim=-1) @ F.normalize(texts, dim=-1).T * temperature.exp()
        labels = torch.arange(len(logits))
        return (F.cross_entropy(logits, labels) + F.cross_entropy(logits.t(), labels)) / 2

    return loss, randn(4, 3), randn(4, 3), tensor(0.7)


@entry
def clipped_policy_loss():
    def loss(logits, batch):
        policy = torch.distributions.Categorical(logits=logits, validate_args=False)
        ratio = (policy.log_prob(batch["actions"]) - batch["old"]).exp()
        gain = torch.min(ratio * batch["advantages"], ratio.clamp(0.8, 1.2) * batch["advantages"])
        return -gain.mean() - 0.01 * policy.entropy().mean()

    return loss, randn(6, 3), {"actions": randint(3, (6,)), "old": -torch.rand(6) - 0.5, "advantages": randn(6)}


@entry
def temporal_difference():
    class Critic(nn.Module):
        def __init__(self):
            super().__init__()
            self.q = nn.Linear(3, 2)

        def forward(self, state, action, reward, after, done):
            with torch.no_grad():
                target = reward + 0.9 * self.q(after).max(1).values * ~done
            return F.smooth_l1_loss(self.q(state).gather(1, action[:, None]).squeeze(1), target)

    return Critic(), randn(4, 3), randint(2, (4,)), randn(4), randn(4, 3), tensor([False, True, False, False])


@entry
def distillation():
    def loss(student, teacher, a, b):
        soft = F.kl_div(F.log_softmax(student / 2, 1), F.softmax(teacher / 2, 1), reduction="batchmean")
        return soft + (1 - F.cosine_similarity(a, b)).mean() + F.triplet_margin_loss(a, b, a.flip(0))

    return loss, randn(3, 4), randn(3, 4), randn(3, 5), randn(3, 5)


@entry
def box_overlap():
    def overlap(a, b):
        corner = torch.max(a[:, None, :2], b[None, :, :2])
        sides = (torch.min(a[:, None, 2:], b[None, :, 2:]) - corner).clamp(min=0)
        areas = [(each[:, 2:] - each[:, :2]).prod(1) for each in (a, b)]
        return sides.prod(2) / (areas[0][:, None] + areas[1] - sides.prod(2))

    return overlap, tensor([[0.0, 0, 2, 2], [1, 1, 3, 4]]), tensor([[0.0, 1, 2, 3], [2, 0, 5, 1], [4, 4, 5, 6]])


@entry
def sliced_wasserstein():
    def distance(x, y, directions):
        return ((x @ directions).sort(0).values - (y @ directions).sort(0).values).abs().mean()

    return distance, randn(7, 2), randn(7, 2), randn(2, 3)


@entry
def cox_likelihood():
    def loss(risk, times, events):
        order = times.argsort(descending=True)
        risk = risk[order]
        return -((risk - risk.logcumsumexp(0)) * events[order]).sum() / events.sum()

    return loss, randn(6), torch.rand(6), tensor([1.0, 0, 1, 1, 0, 1])


# Statistics and science


@entry
def gaussian_mixture():
    def likelihood(p, x):
        normal = torch.distributions.Normal(p["means"], F.softplus(p["scales"]), validate_args=False)
        return torch.logsumexp(normal.log_prob(x[:, None]).sum(-1) + p["weights"].log_softmax(0), 1).sum()

    return likelihood, {"means": randn(3, 2), "scales": randn(3, 2), "weights": randn(3)}, randn(5, 2)


@entry
def gaussian_process():
    def evidence(x, y, length, noise):
        kernel = torch.exp(-0.5 * (x[:, None] - x[None]).square().sum(-1) / length**2) + noise * torch.eye(5).double()
        factor = torch.linalg.cholesky(kernel)
        return 0.5 * y @ torch.cholesky_solve(y[:, None], factor)[:, 0] + factor.diagonal().log().sum()

    return evidence, randn(5, 2).double(), randn(5).double(), tensor(0.8).double(), tensor(0.3).double()


@entry
def kalman_update():
    def update(mean, root, h, z):
        covariance = root @ root.mT + torch.eye(3)
        s = h @ covariance @ h.T + 0.5 * torch.eye(2)
        gain = torch.linalg.solve(s, h @ covariance).T
        return mean + gain @ (z - h @ mean), torch.logdet(s), torch.trace(torch.linalg.inv(s))

    return update, randn(3), randn(3, 3), randn(2, 3), randn(2)


@entry
def principal_components():
    def spectrum(x):
        centred = (x - x.mean(0)) / x.std(0)
        return torch.linalg.eigvalsh(centred.T @ centred), torch.linalg.svdvals(x).sum()

    return spectrum, randn(6, 3).double()


@entry
def negative_binomial():
    def likelihood(log_mean, r, counts):
        mean = log_mean.exp()
        choose = torch.lgamma(counts + r) - torch.lgamma(r) - torch.lgamma(counts + 1)
        return (choose + r * torch.log(r / (r + mean)) + torch.xlogy(counts, mean / (r + mean))).sum()

    return likelihood, randn(5), tensor(2.5), tensor([0.0, 3, 1, 7, 2])


@entry
def spectral_layer():
    def mix(x, weights):
        modes = torch.fft.rfft(x) * torch.view_as_complex(weights)
        return torch.fft.irfft(modes, n=x.shape[-1]), modes.abs().sum()

    return mix, randn(2, 8), randn(5, 2)


@entry
def heat_equation():
    def diffuse(u, rate):
        u = u.clone()
        for _ in range(3):
            u[1:-1, 1:-1] += rate * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1])
            u[0] = u.roll(1, 1)[1]
        return u[::2]

    return diffuse, randn(5, 6), tensor(0.1)


@entry
def lennard_jones():
    def energy(positions):
        i, j = torch.triu_indices(4, 4, 1)
        offsets = positions[i] - positions[j]
        r = (offsets - 5 * torch.round(offsets / 5)).norm(dim=1)
        return torch.where(r < 2.5, 4 * (r**-12 - r**-6), 0.0).sum()

    return energy, tensor([[0.0, 0, 0], [1.1, 0, 0.2], [0, 1.2, 0.1], [4, 3.9, 2.3]]).double()


@entry
def volume_rendering():
    def render(density, colour, depths):
        gaps = torch.diff(depths, dim=-1, append=depths[:, -1:] + 1)
        alpha = 1 - torch.exp(-density.relu() * gaps)
        through = torch.cumprod(torch.cat([torch.ones_like(alpha[:, :1]), 1 - alpha + 1e-10], -1), -1)[:, :-1]
        return ((alpha * through)[..., None] * colour.sigmoid()).sum(-2), (alpha * through).cumsum(-1)

    return render, randn(2, 4), randn(2, 4, 3), torch.rand(2, 4).cumsum(1)


@entry
def rotation_by_quaternion():
    def rotate(q, points):
        q = q / torch.linalg.vector_norm(q)
        twice = 2 * torch.linalg.cross(q[1:].expand_as(points), points)
        turned = points + q[0] * twice + torch.linalg.cross(q[1:].expand_as(points), twice)
        return torch.atan2(turned[:, 1], turned[:, 0]) % (2 * math.pi), torch.acos(q[0])

    return rotate, randn(4), randn(5, 3)


@entry
def spatial_transformer():
    def warp(image, theta):
        return F.grid_sample(image, F.affine_grid(theta, [1, 2, 3, 3], align_corners=False), align_corners=False)

    return warp, randn(1, 2, 4, 4), tensor([[[0.9, 0.2, 0.1], [-0.3, 1.1, 0.05]]])


@entry
def masked_pooling():
    def pool(x, lengths):
        mask = (torch.arange(x.shape[1]) < lengths[:, None]).unsqueeze(-1)
        weights = x.masked_fill(~mask, -math.inf).softmax(1)
        return (x * mask).sum(1) / lengths[:, None], (weights * x).sum(1), x.masked_fill(~mask, -1e9).amax(1)

    return pool, randn(3, 4, 2), tensor([4, 1, 2])


# Gradients that are PyTorch's own choice


@entry
def gradient_reversal():
    class Reverse(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, strength):
            ctx.strength = strength
            return x.view_as(x)

        @staticmethod
        def backward(ctx, grad):
            return -ctx.strength * grad, None

    return lambda x, w: torch.tanh(Reverse.apply(x * 2, 0.3) @ w) + x.sum(), randn(3, 4), randn(4)


@entry
def surrogate_spikes():
    class Spike(torch.autograd.Function):
        @staticmethod
        def forward(ctx, voltage):
            ctx.save_for_backward(voltage)
            return (voltage > 0).float()

        @staticmethod
        def backward(ctx, grad):
            (voltage,) = ctx.saved_tensors
            return grad / (1 + 5 * voltage.abs()) ** 2

    def neuron(currents):
        voltage, count = torch.zeros(3), 0
        for current in currents:
            voltage = 0.8 * voltage + current
            spike = Spike.apply(voltage - 0.5)
            voltage, count = voltage * (1 - spike), count + spike
        return count

    return neuron, randn(3, 3)


@entry
def activations_at_their_kinks():
    def all_of(x):
        clipped = F.relu(x), F.relu6(x), F.hardtanh(x), x.clamp(0, 1), F.softshrink(x, 1), F.threshold(x, 1, 2)
        return *clipped, x.abs(), F.leaky_relu(x), F.elu(x, 0.5), F.hardswish(x), F.hardsigmoid(x)

    return all_of, tensor([-3.0, -1, 0, 1, 3, 6])


@entry
def ties():
    def extremes(x, y):
        pooled = F.max_pool2d(x[None], 2)
        return x.max(), x.max(1).values, x.amin(0), torch.maximum(x, y), pooled, x.sort(stable=True).values

    return extremes, tensor([[2.0, 2, 0, 1], [0, 2, 0, 0]]), tensor([2.0, 1, 0, 1])


@entry
def tails():
    def saturate(x):
        return torch.sigmoid(x), F.softplus(x), F.logsigmoid(x), x.tanh(), F.silu(x), F.elu(x), x.logaddexp(-x)

    return saturate, tensor([-1000.0, -100, -20, 0, 20, 100, 1000])


@entry
def singular_points():
    def at_zero(x, y):
        return x.norm(), torch.linalg.norm(x - x, dim=0), y.prod(), y.cumprod(0), y**2, y**0, F.l1_loss(x, y)

    return at_zero, torch.zeros(4), tensor([2.0, 0, 3, 1])
