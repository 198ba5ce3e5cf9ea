"""Finding the likeliest tokens in rows as long as a vocabulary."""

import math

import torch
from torch import Tensor

from preproc.errors import PreprocError
from preproc.nmt.modules.linear import product
from preproc.nmt.modules.loss import blocks


def top(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`values.topk(count)` for a matrix, a few times faster on long rows."""
    rows, length = values.shape
    depth = math.gcd(length, 16)
    if length < 4 * depth * count:
        return values.topk(min(count, length))
    # The largest values lie in the columns with the largest maxima, and maxima are cheap.
    columns = values.view(rows, depth, -1).amax(1).topk(count).indices
    starts = torch.arange(0, length, length // depth, device=values.device)
    places = (columns[:, :, None] + starts).flatten(1)
    best, chosen = values.gather(1, places).topk(count)
    return best, places.gather(1, chosen)


def log_probabilities(logits: Tensor, banned: Tensor) -> Tensor:
    """Overwrite the logits. Banned tokens get minus infinity, and the rest is not renormalized."""
    scores = torch.log_softmax(logits, 1, out=logits)
    if scores[:, 0].isnan().any():  # one NaN spreads over its whole row
        raise PreprocError("the model's predictions are not numbers; its training diverged")
    return scores.index_fill_(1, banned, -math.inf)


def likeliest(states: Tensor, weight: Tensor, banned: Tensor) -> tuple[list[float], list[int]]:
    """Each row's best permitted token by `states @ weight.T`: its log-probability, and its id."""
    best = [
        top(log_probabilities(product(states[block], weight), banned), 1)
        for block in blocks(states, weight)
    ]
    scores, ids = (torch.cat(column).flatten().tolist() for column in zip(*best, strict=True))
    return scores, ids
