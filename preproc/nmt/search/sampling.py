"""Top-k sampling, and greedy decoding as its case of k = 1."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from preproc.nmt.search.frontier import Frontier
from preproc.nmt.search.requests import Candidate, Request, Search


def sample(
    frontier: Frontier, search: Search, draw: int = 0
) -> Iterator[tuple[Request, Candidate]]:
    """Yield each request as it finishes. Its random numbers depend on its line and on `draw`."""
    # Greedy decoding draws nothing.
    drawing = frontier.requests if (search.top_k or 1) > 1 else ()
    randoms = {
        request: np.random.default_rng([search.seed, request.line, draw]) for request in drawing
    }
    totals = dict.fromkeys(frontier.requests, 0.0)
    while frontier.requests:
        scores, tokens = frontier.best_next(search.top_k or 1)
        if randoms:
            # Reading a prompt draws nothing, as the number of such steps depends on the batch.
            points = [
                randoms[request].random() if frontier.written(request) >= 0 else 0
                for request in frontier.requests
            ]
            chosen = _columns_at(points, scores, search.temperature)
            scores, tokens = scores.gather(1, chosen), tokens.gather(1, chosen)

        unfinished = []
        steps = zip(frontier.requests, scores[:, 0].tolist(), tokens[:, 0].tolist(), strict=True)
        for row, (request, score, token) in enumerate(steps):
            totals[request] += score
            if token == frontier.eos:
                ids = frontier.ids(row)
                yield request, Candidate(ids, search.score(totals[request], len(ids) + 1))
            elif not request.cancelled:
                unfinished.append(row)
        if len(unfinished) == len(tokens):
            frontier.extend(tokens)
        else:
            frontier.advance(unfinished, torch.arange(len(tokens), device=tokens.device), tokens)


def _columns_at(points: list[float], scores: Tensor, temperature: float) -> Tensor:
    """Sample a column from each row of falling scores, given a uniform random number for each."""
    relative = (scores - scores[:, :1]).cpu().double().numpy()
    # A tiny temperature overflows to minus infinity, which is the right limit.
    with np.errstate(over="ignore"):
        bounds = np.exp(relative / temperature).cumsum(1)
    passed = (bounds < np.array(points)[:, None] * bounds[:, -1:]).sum(1, keepdims=True)
    return torch.from_numpy(passed).to(scores.device)
