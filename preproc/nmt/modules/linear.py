"""Matrix products that use oneDNN for float32 on CPUs with AVX-512.

torch sends these products to MKL, which runs at half of oneDNN's speed on AMD's cores. oneDNN
compiles and keeps a kernel for each shape, so row counts are rounded up to a few sizes.
"""

import resource
from functools import cache
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

HAS_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
# The smallest product that goes to oneDNN.
MIN_ROWS = 64
MIN_MULTIPLICATIONS = 1 << 22


def memory_is_limited() -> bool:
    """Whether `ulimit` caps this process's memory."""
    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_DATA, resource.RLIMIT_AS))
    return any(limit != resource.RLIM_INFINITY for limit in limits)


@cache
def _onednn_works() -> bool:
    """Try torch's oneDNN operator, which is private, so that any release may drop or change it."""
    rows, weight, bias = torch.arange(6.0).view(3, 2).T, torch.eye(3, 4).T, torch.ones(4)
    try:
        return torch.equal(_onednn(rows, weight, bias), functional.linear(rows, weight, bias))
    except (AttributeError, RuntimeError, TypeError):
        return False


def _suits_onednn(rows: Tensor, outputs: int) -> bool:
    return (
        HAS_AVX512
        and rows.is_cpu
        and rows.dtype == torch.float32
        and len(rows) >= MIN_ROWS
        and rows.numel() * outputs >= MIN_MULTIPLICATIONS
        and not torch.is_autocast_enabled("cpu")
        # oneDNN's kernels need freshly mapped pages, which a process at its limit cannot get.
        and not memory_is_limited()
        and _onednn_works()
    )


def _rounded_up(rows: Tensor) -> Tensor:
    """Pad the matrix with rows of zeros, to one of eight heights between two powers of two."""
    step = max(MIN_ROWS, 1 << (len(rows) - 1).bit_length() >> 4)
    missing = -len(rows) % step
    return (
        torch.cat([rows, rows.new_zeros(missing, rows.size(1))]) if missing else rows.contiguous()
    )


def _onednn(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return cast(Tensor, torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], ""))


def product(rows: Tensor, weight: Tensor) -> Tensor:
    """`rows @ weight.T`, outside autograd. A transposed `weight` costs no copy."""
    if _suits_onednn(rows, len(weight)):
        return _onednn(_rounded_up(rows), weight)[: len(rows)]
    return rows @ weight.T


def outer_sum(narrow: Tensor, wide: Tensor) -> Tensor:
    """`narrow.T @ wide`, outside autograd. oneDNN copies `narrow`, so pass the smaller there."""
    if _suits_onednn(narrow, wide.size(1)):
        return _onednn(_rounded_up(narrow).T, _rounded_up(wide).T)
    return narrow.T @ wide


class _Product(torch.autograd.Function):
    """`functional.linear` on a matrix, with both passes by oneDNN."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        rounded = _rounded_up(rows)
        ctx.save_for_backward(rounded, weight)
        return _onednn(rounded, weight, bias)[: len(rows)]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        rows, weight = ctx.saved_tensors
        rounded = _rounded_up(gradient)
        widens = weight.size(0) > weight.size(1)
        weight_grad = outer_sum(rows, rounded).T if widens else outer_sum(rounded, rows)
        return _onednn(rounded, weight.T)[: len(gradient)], weight_grad, gradient.sum(0)


class Linear(nn.Linear):
    """`nn.Linear`, by oneDNN where that is faster."""

    def forward(self, input: Tensor) -> Tensor:
        rows = input.flatten(0, -2)
        if not _suits_onednn(rows, self.out_features):
            return functional.linear(input, self.weight, self.bias)
        if torch.is_grad_enabled():
            result: Tensor = _Product.apply(rows, self.weight, self.bias)  # type: ignore[no-untyped-call]
        else:  # a search makes thousands of small products, on which autograd's wrapper weighs
            result = _onednn(_rounded_up(rows), self.weight, self.bias)[: len(rows)]
        return result.view(*input.shape[:-1], -1)
