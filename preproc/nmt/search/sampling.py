"""Top-k sampling, and greedy decoding as its case of k = 1."""

from collections.abc import Iterator

import numpy as np
import torch

from preproc.nmt.search.frontier import Frontier
from preproc.nmt.search.requests import Candidate, Request, Search
from preproc.text.vocabulary.dictionary import EOS


def sample(
    frontier: Frontier, search: Search, draw: int = 0
) -> Iterator[tuple[Request, Candidate]]:
    """Yield each request as it finishes. Every request has random numbers of its own."""
    randoms = {
        request: np.random.default_rng([search.seed, request.line, draw])
        for request in frontier.requests
    }
    totals = dict.fromkeys(frontier.requests, 0.0)
    while frontier.requests:
        scores, tokens = frontier.best_next(search.top_k or 1)
        # Reading a prompt draws nothing, as the number of such steps depends on the batch.
        points = [randoms[r].random() if frontier.written(r) >= 0 else 0 for r in frontier.requests]
        relative = (scores - scores[:, :1]).cpu().double().numpy()
        # A tiny temperature overflows to minus infinity, which is the right limit.
        with np.errstate(over="ignore"):
            bounds = np.exp(relative / search.temperature).cumsum(1)
        passed = (bounds < np.array(points)[:, None] * bounds[:, -1:]).sum(1, keepdims=True)
        chosen = torch.from_numpy(passed).to(tokens.device)
        scores, tokens = scores.gather(1, chosen), tokens.gather(1, chosen)

        going_on = []
        steps = zip(frontier.requests, scores[:, 0].tolist(), tokens[:, 0].tolist(), strict=True)
        for row, (request, score, token) in enumerate(steps):
            totals[request] += score
            if token == EOS:
                ids = frontier.ids(row)
                yield request, Candidate(ids, search.score(totals[request], len(ids) + 1))
            elif not request.cancelled:
                going_on.append(row)
        frontier.advance(going_on, torch.arange(len(tokens), device=tokens.device), tokens)
