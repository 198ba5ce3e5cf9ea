"""The unfinished hypotheses of a batch: what beam search and sampling have in common."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from preproc.nmt.data.batches import pad
from preproc.nmt.modules.stack import Stepper
from preproc.nmt.search.requests import Request
from preproc.nmt.search.top import log_probabilities, top
from preproc.text.vocabulary.dictionary import EOS


class Frontier:
    """Each request has the same number of consecutive rows: 1 until the first `advance`."""

    def __init__(self, decoder: Stepper, requests: Sequence[Request], banned: Tensor) -> None:
        self.requests = list(requests)
        self._decoder = decoder
        self._banned = banned
        # As much of the prompts as all have is read in one pass, and the rest is forced.
        common = min(len(request.prompt) for request in requests)
        self._history = pad([[EOS, *it.prompt[:common]] for it in requests], decoder.device)

    @property
    def width(self) -> int:
        return len(self._history) // len(self.requests)

    def written(self, request: Request) -> int:
        """How many new tokens the request has. Negative while its prompt is being read."""
        return self._history.size(1) - 1 - len(request.prompt)

    def ids(self, row: int) -> list[int]:
        return self._history[row, 1 + len(self.requests[row // self.width].prompt) :].tolist()

    def best_next(self, count: int) -> tuple[Tensor, Tensor]:
        """Each row's likeliest permitted tokens: their log-probabilities, and their ids."""
        logits = self._decoder.step(self._history[:, self._decoder.length :])
        scores = log_probabilities(logits, self._banned)
        by_request = scores.view(len(self.requests), self.width, -1)
        for number, request in enumerate(self.requests):
            written = self.written(request)
            if written < 0:
                by_request[number].fill_(-math.inf)[:, request.prompt[written]] = 0
            elif written >= request.max_length:
                by_request[number, :, :EOS] = by_request[number, :, EOS + 1 :] = -math.inf
        if self._history.size(1) == 1:
            # An empty line is no translation.
            scores[:, EOS] = -math.inf
        return top(scores, count)

    def extend(self, tokens: Tensor) -> None:
        """Every row goes on, each with its token."""
        self._history = torch.cat([self._history, tokens], 1)

    def advance(self, going_on: list[int], rows: Tensor, tokens: Tensor) -> None:
        """Keep these requests. `rows` and `tokens` hold, for each, what to extend by what."""
        finished = len(going_on) < len(self.requests)
        kept = torch.tensor(going_on, dtype=torch.long, device=rows.device)
        rows, tokens = rows[kept].flatten(), tokens[kept].flatten()
        self.requests = [self.requests[number] for number in going_on]
        self._decoder.select(rows, kept if finished else None)
        self._history = torch.cat([self._history[rows], tokens[:, None]], 1)
