"""Top-k sampling, and greedy decoding as its case of k = 1."""

from collections.abc import Iterator

import numpy as np
import torch

from preproc.nmt.decoding.frontier import Frontier
from preproc.nmt.decoding.tasks import Candidate, Search, Task
from preproc.text.dictionary import EOS


def sample(frontier: Frontier, search: Search, draw: int = 0) -> Iterator[tuple[Task, Candidate]]:
    """Yield each task as it finishes. Every task has random numbers of its own."""
    randoms = {
        task: np.random.default_rng([search.seed, task.line, draw]) for task in frontier.tasks
    }
    totals = dict.fromkeys(frontier.tasks, 0.0)
    while frontier.tasks:
        scores, tokens = frontier.best_next(search.top_k or 1)
        # Reading a prompt draws nothing, as the number of such steps depends on the batch.
        points = [randoms[t].random() if frontier.written(t) >= 0 else 0 for t in frontier.tasks]
        relative = (scores - scores[:, :1]).cpu().double().numpy()
        # A tiny temperature overflows to minus infinity, which is the right limit.
        with np.errstate(over="ignore"):
            bounds = np.exp(relative / search.temperature).cumsum(1)
        passed = (bounds < np.array(points)[:, None] * bounds[:, -1:]).sum(1, keepdims=True)
        chosen = torch.from_numpy(passed).to(tokens.device)
        scores, tokens = scores.gather(1, chosen), tokens.gather(1, chosen)

        going_on = []
        steps = zip(frontier.tasks, scores[:, 0].tolist(), tokens[:, 0].tolist(), strict=True)
        for row, (task, score, token) in enumerate(steps):
            totals[task] += score
            if token == EOS:
                ids = frontier.ids(row)
                yield task, Candidate(ids, search.score(totals[task], len(ids) + 1))
            elif not task.cancelled:
                going_on.append(row)
        frontier.advance(going_on, torch.arange(len(tokens), device=tokens.device), tokens)
