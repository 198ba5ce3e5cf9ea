"""Beam search."""

import math
from collections.abc import Iterator

import torch

from preproc.nmt.search.frontier import Frontier
from preproc.nmt.search.requests import Candidate, Request, Search


def beam_search(frontier: Frontier, search: Search) -> Iterator[tuple[Request, list[Candidate]]]:
    """Yield each request as it finishes, with its candidates from best to worst."""
    beam = search.width
    finished: dict[Request, list[Candidate]] = {request: [] for request in frontier.requests}
    totals = None
    while frontier.requests:
        count, width = len(frontier.requests), frontier.width
        # A row has one </s> at most, so this many leave a full beam of unfinished hypotheses.
        scores, tokens = frontier.best_next(beam + 1)
        choices = scores.size(1)
        if totals is not None:
            scores += totals.view(-1, 1)
        scores, tokens = scores.view(count, -1), tokens.view(count, -1)
        scores, order = scores.sort(dim=1, descending=True, stable=True)
        tokens = tokens.gather(1, order)
        rows = order // choices + width * torch.arange(count, device=order.device)[:, None]

        ends = tokens == frontier.eos
        ending = ends[:, :beam] & scores[:, :beam].isfinite()
        for (number, _), row, total in zip(
            ending.nonzero().tolist(),
            rows[:, :beam][ending].tolist(),
            scores[:, :beam][ending].tolist(),
            strict=True,
        ):
            ids = frontier.ids(row)
            finished[frontier.requests[number]].append(
                Candidate(ids, search.score(total, len(ids) + 1))
            )

        totals, alive = scores.masked_fill(ends, -math.inf).topk(min(beam, scores.size(1)))
        unfinished = []
        for number, leader in enumerate(totals[:, 0].tolist()):
            request = frontier.requests[number]
            best = sorted(finished[request], key=lambda candidate: -candidate.score)
            # Go on while the best unfinished hypothesis beats all finished ones, however many.
            if leader == -math.inf or (
                len(best) >= beam
                and best[0].score >= search.score(leader, frontier.written(request) + 1)
            ):
                yield request, best[: search.nbest]
            elif not request.cancelled:
                unfinished.append(number)
        totals = totals[unfinished]
        frontier.advance(unfinished, rows.gather(1, alive), tokens.gather(1, alive))
