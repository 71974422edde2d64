"""Ops in terms of others. Most are PyTorch's own decompositions, which must have the op's own derivative.

Not all have. `hardswish` is decomposed with `clamp`, which has another slope at its ends. So an op is listed
here only if it is linear or smooth, or if `test/frontend/torch/` compares it with autograd at its kinks.
"""

from __future__ import annotations

from typing import Any

import torch
from torch._decomp import decomposition_table

from enzyme_mlir.frontend.torch.table import lowers, rewrites

_MOVING = """roll rot90 diag_embed block_diag trace pixel_shuffle pixel_unshuffle channel_shuffle im2col col2im take
    linspace logspace tril_indices triu_indices unfold_copy diagonal_copy narrow_copy isin isposinf isneginf
    _unsafe_masked_index max_unpool2d max_unpool3d heaviside"""
_SMOOTH = """glu deg2rad rad2deg addr vdot linalg_cross logaddexp2 special_entr special_ndtr dist
    native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_no_training native_layer_norm native_group_norm
    _fused_rms_norm _weight_norm_interface affine_grid_generator
    upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact1d _upsample_nearest_exact2d
    upsample_linear1d upsample_bilinear2d upsample_trilinear3d upsample_bicubic2d grid_sampler_2d"""
_LOSSES = """mse_loss smooth_l1_loss huber_loss soft_margin_loss binary_cross_entropy_with_logits nll_loss_forward
    nll_loss2d_forward"""
_BACKWARD = """tanh_backward sigmoid_backward threshold_backward softplus_backward silu_backward gelu_backward
    elu_backward leaky_relu_backward hardtanh_backward mse_loss_backward slice_backward select_backward
    diagonal_backward _softmax_backward_data _log_softmax_backward_data nll_loss_backward"""
"""These are what `torch.autograd.grad` runs, if the traced code calls it."""

_NAMES = " ".join([_MOVING, _SMOOTH, _LOSSES, _BACKWARD]).split()
for _op, _decomposition in decomposition_table.items():
    if isinstance(_op, torch._ops.OpOverload) and _op.namespace == "aten" and _op._opname in _NAMES:  # noqa: SIM102
        if not any(each.is_out for each in _op._schema.arguments):
            rewrites(_op.__name__)(_decomposition)


@rewrites("prims::convert_element_type")
def convert(x: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    return x.to(dtype)


@rewrites("prims::iota")
def iota(length: int, *, start: int, step: int, dtype: torch.dtype, **_: Any) -> torch.Tensor:
    return torch.arange(length, dtype=dtype) * step + start


@rewrites("aminmax")
def extremes(x: torch.Tensor, dim: int | None = None, keepdim: bool = False) -> tuple[torch.Tensor, torch.Tensor]:
    axes = () if dim is None else dim
    return x.amin(axes, keepdim), x.amax(axes, keepdim)


@rewrites("addbmm")
def add_products(addend: torch.Tensor, x: torch.Tensor, y: torch.Tensor, **factors: Any) -> torch.Tensor:
    return torch.addmm(addend, x.transpose(0, 1).flatten(1), y.flatten(0, 1), **factors)


@rewrites("_trilinear")
def trilinear(*arguments: Any) -> torch.Tensor:
    factors, added, summed = list(arguments[:3]), arguments[3:6], arguments[6]
    for n, axes in enumerate(added):
        for axis in sorted(axes):
            factors[n] = factors[n].unsqueeze(axis)
    every = list(range(factors[0].dim()))
    labelled = [each for factor in factors for each in (factor, every)]
    return torch.einsum(*labelled, [axis for axis in every if axis not in summed])


@rewrites("masked_scatter")
def masked_scatter(x: torch.Tensor, mask: torch.Tensor, source: torch.Tensor) -> torch.Tensor:
    x, mask = torch.broadcast_tensors(x, mask)
    places = (mask.flatten().cumsum(0) - 1).clamp(min=0)
    return torch.where(mask, source.flatten()[places].view(x.shape), x)


@rewrites("_pdist_forward")
def pairwise_distances(x: torch.Tensor, order: float = 2) -> torch.Tensor:
    one, other = torch.triu_indices(x.shape[0], x.shape[0], 1)
    return torch.cdist(x, x, order)[one, other]


@rewrites("triangular_solve")
def triangular_solve(
    b: torch.Tensor, a: torch.Tensor, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> tuple[torch.Tensor, torch.Tensor]:
    x = torch.linalg.solve_triangular(
        a.mT if transpose else a, b, upper=upper != transpose, unitriangular=unitriangular
    )
    return x, a.expand(*x.shape[:-2], *a.shape[-2:]).detach()


@rewrites("cholesky_inverse")
def cholesky_inverse(factor: torch.Tensor, upper: bool = False) -> torch.Tensor:
    return torch.cholesky_solve(torch.eye(factor.shape[-1], dtype=factor.dtype), factor, upper)


@rewrites("linalg_pinv.atol_rtol_tensor")
def pseudoinverse(a: torch.Tensor, *, atol: Any = None, rtol: Any = None, hermitian: bool = False) -> torch.Tensor:
    """Singular vectors may have no derivative where this has one. So they are held, and only lend their spans.

    For any bases C of its columns and R of its rows, the result is R (C' A R)^-1 C'. The bases below follow `a` for as
    long as it keeps its rank, so the derivatives are right at every order.
    """
    if hermitian:
        raise NotImplementedError("with hermitian=True")
    u, values, vt = torch.linalg.svd(a.detach(), full_matrices=False)
    if rtol is None:
        rtol = torch.finfo(a.dtype).eps * torch.sym_max(*a.shape[-2:]) * (1 if atol is None else atol <= 0)
    limit = (values[..., 0] * rtol).clamp(min=0 if atol is None else atol)
    is_kept = (values > limit[..., None])[..., None, :]
    change, scales = a - a.detach(), torch.where(is_kept, 1 / values[..., None, :], 0)
    columns, rows = u * is_kept + change @ vt.mT * scales, vt.mT * is_kept + change.mT @ u * scales
    dropped = torch.eye(values.shape[-1], dtype=a.dtype) * ~is_kept
    return rows @ torch.linalg.solve(columns.mT @ a @ rows + dropped, columns.mT)


@rewrites("multinomial")
def multinomial(weights: torch.Tensor, count: int, replacement: bool = False, **generator: Any) -> torch.Tensor:
    """A race of exponential clocks, which is how PyTorch draws too."""
    if replacement and count > 1:
        raise NotImplementedError("for several draws with replacement")
    speeds = weights / torch.empty_like(weights).exponential_(1, **generator)
    return speeds.argmax(-1, keepdim=True) if count == 1 else speeds.topk(count).indices


lowers("_assert_tensor_metadata")(lambda out, *arguments, **keywords: None)
