"""The output projection and the label-smoothed cross-entropy, fused.

The logits of a whole batch would be the largest tensor in training. Here they exist for one block
of rows at a time, and become that block's gradient while they are still in the cache.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from preproc.nmt.modules.linear import outer_sum, product

# The logits in one block. Its rows are a multiple of MIN_BLOCK_ROWS.
CPU_BLOCK_LOGITS = 1 << 21
ACCELERATOR_BLOCK_LOGITS = 1 << 27
MIN_BLOCK_ROWS = 128


def blocks(states: Tensor, weight: Tensor) -> Iterator[slice]:
    """Slices of the rows of `states`, each small enough for its logits to be held at once."""
    logits = CPU_BLOCK_LOGITS if states.is_cpu else ACCELERATOR_BLOCK_LOGITS
    rows = max(1, logits // len(weight) // MIN_BLOCK_ROWS) * MIN_BLOCK_ROWS
    return (slice(start, start + rows) for start in range(0, len(states), rows))


class _CrossEntropy(torch.autograd.Function):
    """The forward pass computes the gradients too, and the backward pass only scales them."""

    @staticmethod
    def forward(
        ctx: Any, states: Tensor, weight: Tensor, targets: Tensor, smoothing: float
    ) -> tuple[Tensor, Tensor]:
        device = states.device.type
        is_mixed = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
        dtype = torch.get_autocast_dtype(device) if is_mixed else states.dtype
        rows, table = states.to(dtype), weight.to(dtype)
        states_grad, weight_grad = torch.empty_like(states), weight.new_zeros(weight.T.shape)
        normalizers = states.new_empty(len(states))
        for block in blocks(states, weight):
            logits = product(rows[block], table).to(states.dtype)
            highest = logits.amax(1)
            probabilities = torch.softmax(logits, 1, out=logits)
            # The likeliest token's probability cannot underflow, as the target's could.
            normalizers[block] = highest - probabilities.amax(1).log()
            if is_mixed:
                # Half formats are too coarse to subtract the targets from a sum over many rows.
                places = targets[block, None]
                probabilities.scatter_(1, places, probabilities.gather(1, places) + smoothing - 1)
                probabilities = probabilities.to(dtype)
            states_grad[block] = product(probabilities, table.T)
            weight_grad += outer_sum(rows[block], probabilities)

        # The smoothed target is one-hot plus a constant, and neither needs a pass over the logits.
        target_rows, mean = weight.index_select(0, targets), weight.mean(0)
        nll = normalizers - (states * target_rows).sum(1)
        uniform = (normalizers - (states * mean).sum(1)).sum()
        weight_grad = weight_grad.T.contiguous().sub_(states.sum(0), alpha=smoothing / len(weight))
        if is_mixed:
            states_grad.sub_(mean, alpha=smoothing)
        else:
            states_grad -= target_rows.lerp_(mean, smoothing)
            weight_grad.index_add_(0, targets, states * (smoothing - 1))
        ctx.save_for_backward(states_grad, weight_grad)
        ctx.mark_non_differentiable(nll)
        return nll.sum().lerp(uniform, smoothing), nll

    @staticmethod
    def backward(ctx: Any, gradient: Tensor, _: Tensor) -> tuple[Tensor, Tensor, None, None]:
        states_grad, weight_grad = ctx.saved_tensors
        return states_grad * gradient, weight_grad * gradient, None, None


def cross_entropy(
    states: Tensor, weight: Tensor, targets: Tensor, smoothing: float
) -> tuple[Tensor, Tensor]:
    """The smoothed loss of `states @ weight.T`, summed over the rows, and each row's plain NLL."""
    loss, nll = _CrossEntropy.apply(states, weight, targets, smoothing)  # type: ignore[no-untyped-call]
    return loss, nll


@torch.no_grad()
def total_nll(states: Tensor, weight: Tensor, targets: Tensor) -> float:
    """The NLL without gradients, summed in double precision so that batching does not show."""
    total = 0.0
    for block in blocks(states, weight):
        logits = product(states[block], weight)
        chosen = torch.log_softmax(logits, 1, out=logits).gather(1, targets[block, None])
        total -= float(chosen.cpu().double().sum())
    return total


@torch.no_grad()
def total_entropy(states: Tensor, weight: Tensor) -> float:
    """The entropy of each row's prediction, in nats, summed. A probability of 0 adds nothing."""
    parts = (product(states[block], weight).float().softmax(1) for block in blocks(states, weight))
    return sum(-float(torch.xlogy(part, part).sum()) for part in parts)
