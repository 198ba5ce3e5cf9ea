"""Writing a token at a time: beam search, and top-k sampling, which is greedy at k = 1."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from preproc.errors import PreprocError
from preproc.nmt.modules.linear import product
from preproc.nmt.modules.loss import blocks
from preproc.nmt.modules.stack import Stepper
from preproc.nmt.search.requests import Candidate, Request, Search

# Yields each request as it finishes, with its candidates from best to worst.
SearchResults = Iterator[tuple[Request, list[Candidate]]]


def search_stepwise(
    start: Callable[[], Stepper], requests: Sequence[Request], search: Search, *, banned: Tensor
) -> SearchResults:
    """Run beam search or sampling, without the `banned` ids. `start` returns a new decoder."""
    if search.width > 1:
        yield from beam_search(Frontier(start(), requests, banned), search)
        return
    drawn = defaultdict(list)
    for draw in range(search.nbest):
        for request, candidate in sample(Frontier(start(), requests, banned), search, draw):
            drawn[request].append(candidate)
            if len(drawn[request]) == search.nbest:
                yield request, sorted(drawn[request], key=lambda candidate: -candidate.score)


class Frontier:
    """A batch's unfinished hypotheses. Every request has `width` consecutive rows, at first 1.

    `banned` holds the ids that may not be written.
    """

    def __init__(self, decoder: Stepper, requests: Sequence[Request], banned: Tensor) -> None:
        self.requests = list(requests)
        self._decoder, self._banned, self.eos = decoder, banned, decoder.eos
        # All prompts are read in one pass up to the shortest's length, and then token by token.
        shortest = min(len(request.prompt) for request in requests)
        starts = [[self.eos, *request.prompt[:shortest]] for request in requests]
        # The tokens of each row: </s>, the prompt so far, and what has been written.
        self._history = torch.tensor(starts, dtype=torch.long, device=decoder.device)

    @property
    def width(self) -> int:
        return self._history.size(0) // len(self.requests)

    def written(self, request: Request) -> int:
        """How many new tokens the request has. Negative while its prompt is being read."""
        return self._history.size(1) - 1 - len(request.prompt)

    def ids(self, rows: list[int]) -> list[list[int]]:
        """The tokens that each of these rows has written after its prompt."""
        width, histories = self.width, self._history[rows].tolist() if rows else []
        return [
            history[1 + len(self.requests[row // width].prompt) :]
            for row, history in zip(rows, histories, strict=True)
        ]

    def best_next(self, count: int) -> tuple[Tensor, Tensor]:
        """Each row's likeliest permitted tokens: their log-probabilities, and their ids."""
        logits = self._decoder.step(self._history[:, self._decoder.length :])
        scores = log_probabilities(logits, self._banned)
        by_request = scores.view(len(self.requests), self.width, -1)
        steps = self._history.size(1) - 1
        for number, request in enumerate(self.requests):
            written = steps - len(request.prompt)
            if written < 0:
                by_request[number].fill_(-math.inf)[:, request.prompt[written]] = 0
            elif written >= request.max_length:
                by_request[number, :, : self.eos] = -math.inf
                by_request[number, :, self.eos + 1 :] = -math.inf
        if not steps:
            # An empty line is no translation.
            scores[:, self.eos] = -math.inf
        return top(scores, count)

    def extend(self, tokens: Tensor) -> None:
        """Append a token to every row."""
        self._history = torch.cat([self._history, tokens], 1)

    def advance(self, unfinished: list[int], rows: Tensor, tokens: Tensor) -> None:
        """Keep the requests with these numbers, and extend their best hypotheses.

        `rows` and `tokens` are (requests, new width): each new row is an old one plus a token.
        """
        finished = len(unfinished) < len(self.requests)
        kept = torch.tensor(unfinished, dtype=torch.long, device=rows.device)
        rows, tokens = rows[kept].flatten(), tokens[kept].flatten()
        self.requests = [self.requests[number] for number in unfinished]
        self._decoder.select(rows, kept if finished else None)
        self._history = torch.cat([self._history[rows], tokens[:, None]], 1)


def beam_search(frontier: Frontier, search: Search) -> SearchResults:
    beam = search.width
    finished: dict[Request, list[Candidate]] = {request: [] for request in frontier.requests}
    # The log-probability of each unfinished hypothesis.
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
        for (number, _), ids, total in zip(
            ending.nonzero().tolist(),
            frontier.ids(rows[:, :beam][ending].tolist()),
            scores[:, :beam][ending].tolist(),
            strict=True,
        ):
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


def sample(frontier: Frontier, search: Search, draw: int) -> Iterator[tuple[Request, Candidate]]:
    """Yield each request as it finishes. Its random numbers depend on its line and on `draw`."""
    # Greedy decoding draws nothing.
    randoms = {
        request: np.random.default_rng([search.seed, request.line, draw])
        for request in frontier.requests
        if (search.top_k or 1) > 1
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
            chosen = _sample_columns(points, scores, search.temperature)
            scores, tokens = scores.gather(1, chosen), tokens.gather(1, chosen)

        unfinished, written = [], tokens[:, 0].tolist()
        ended = iter(
            frontier.ids([row for row, token in enumerate(written) if token == frontier.eos])
        )
        steps = zip(frontier.requests, scores[:, 0].tolist(), written, strict=True)
        for row, (request, score, token) in enumerate(steps):
            totals[request] += score
            if token == frontier.eos:
                ids = next(ended)
                yield request, Candidate(ids, search.score(totals[request], len(ids) + 1))
            elif not request.cancelled:
                unfinished.append(row)
        if len(unfinished) == len(tokens):
            frontier.extend(tokens)
        else:
            frontier.advance(unfinished, torch.arange(len(tokens), device=tokens.device), tokens)


def _sample_columns(points: list[float], scores: Tensor, temperature: float) -> Tensor:
    """Sample a column from each row of falling scores, given a uniform random number for each."""
    relative = (scores - scores[:, :1]).cpu().double().numpy()
    # A tiny temperature overflows to minus infinity, which is the right limit.
    with np.errstate(over="ignore"):
        bounds = np.exp(relative / temperature).cumsum(1)
    passed = (bounds < np.array(points)[:, None] * bounds[:, -1:]).sum(1, keepdims=True)
    return torch.from_numpy(passed).to(scores.device)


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
    """Log-softmax, in place. Banned tokens then get minus infinity, without renormalizing."""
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
