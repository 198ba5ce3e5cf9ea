"""The unfinished hypotheses of a batch: what beam search and sampling have in common."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from preproc.nmt.modules.stack import Stepper
from preproc.nmt.search.requests import Request
from preproc.nmt.search.top import log_probabilities, top


class Frontier:
    """A row for each hypothesis. Every request has `width` consecutive rows, at first 1.

    `banned` holds the ids that may not be written.
    """

    def __init__(self, decoder: Stepper, requests: Sequence[Request], banned: Tensor) -> None:
        self.requests = list(requests)
        self._decoder, self._banned, self.eos = decoder, banned, decoder.eos
        # All prompts are read in one pass up to the shortest's length, and then token by token.
        common = min(len(request.prompt) for request in requests)
        starts = [[self.eos, *request.prompt[:common]] for request in requests]
        self._history = torch.tensor(starts, dtype=torch.long, device=decoder.device)

    @property
    def width(self) -> int:
        return len(self._history) // len(self.requests)

    def written(self, request: Request) -> int:
        """How many new tokens the request has. Negative while its prompt is being read."""
        return self._history.size(1) - 1 - len(request.prompt)

    def ids(self, row: int) -> list[int]:
        """The tokens that a row has written after its prompt."""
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
                by_request[number, :, : self.eos] = -math.inf
                by_request[number, :, self.eos + 1 :] = -math.inf
        if self._history.size(1) == 1:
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
