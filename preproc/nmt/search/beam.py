"""Beam search."""

import math
from collections.abc import Iterator

import torch

from preproc.nmt.search.frontier import Frontier
from preproc.nmt.search.requests import Candidate, Request, Search
from preproc.text.vocabulary.dictionary import EOS


def beam_search(frontier: Frontier, search: Search) -> Iterator[tuple[Request, list[Candidate]]]:
    """Yield each request as it finishes, with its candidates from best to worst."""
    beam = search.width
    finished: dict[Request, list[Candidate]] = {request: [] for request in frontier.requests}
    totals = None
    while frontier.requests:
        count, width = len(frontier.requests), frontier.width
        # A row has one </s> at most, so this many leave a full beam that goes on.
        scores, tokens = frontier.best_next(beam + 1)
        choices = scores.size(1)
        if totals is not None:
            scores += totals.view(-1, 1)
        scores, tokens = scores.view(count, -1), tokens.view(count, -1)
        scores, order = scores.sort(dim=1, descending=True, stable=True)
        tokens = tokens.gather(1, order)
        rows = order // choices + width * torch.arange(count, device=order.device)[:, None]

        ends = tokens == EOS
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
        going_on = []
        for number, leader in enumerate(totals[:, 0].tolist()):
            request = frontier.requests[number]
            found = sorted(finished[request], key=lambda candidate: -candidate.score)
            # A full beam of endings is not enough while the leader still looks better than them.
            if leader == -math.inf or (
                len(found) >= beam
                and found[0].score >= search.score(leader, frontier.written(request) + 1)
            ):
                yield request, found[: search.nbest]
            elif not request.cancelled:
                going_on.append(number)
        totals = totals[going_on]
        frontier.advance(going_on, rows.gather(1, alive), tokens.gather(1, alive))
