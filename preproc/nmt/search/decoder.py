"""Runs a search over any number of requests, in batches that fit in memory."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch

from preproc.errors import PreprocError
from preproc.messages import warn
from preproc.nmt.data.batches import Integers
from preproc.nmt.memory import Splitter, require_room
from preproc.nmt.models.transformer import Transformer
from preproc.nmt.search.beam import beam_search
from preproc.nmt.search.frontier import Frontier
from preproc.nmt.search.requests import Candidate, Request, Search
from preproc.nmt.search.sampling import sample

# Tokens in a batch, with every beam counted.
BATCH_TOKENS = 8192
# Subwords. If so short a line does not fit, the settings are to blame, and few lines would.
ORDINARY_LENGTH = 50
# Subwords in a source. Decoding time grows with the square of this.
LONGEST_INPUT = 250

Deliver = Callable[[Request, list[Candidate]], None]


def translation_request(line: int, source: Sequence[int], tags: Sequence[int] = ()) -> Request:
    return Request(line, [*tags, *source], (), 2 * len(source) + 10)


class Decoder:
    def __init__(
        self, model: Transformer, banned: Sequence[int], batch_tokens: int = BATCH_TOKENS
    ) -> None:
        self._model = model
        self._banned = torch.tensor(banned, device=model.device)
        self.splitter = Splitter(batch_tokens)

    def decode(self, requests: Sequence[Request], search: Search) -> list[list[Candidate]]:
        found: dict[Request, list[Candidate]] = {}
        self.stream(requests, search, found.__setitem__)
        return [found[request] for request in requests]

    @torch.inference_mode()
    def stream(self, requests: Sequence[Request], search: Search, deliver: Deliver) -> None:
        """Deliver each request's `search.nbest` candidates as soon as it finishes."""
        delivered = set()

        def work(rows: Integers) -> None:
            batch = [requests[row] for row in rows]
            batch = [
                request for request in batch if request not in delivered and not request.cancelled
            ]
            for request, candidates in self._search(batch, search) if batch else ():
                deliver(request, candidates)
                delivered.add(request)

        def leave_out(row: int) -> None:
            request = requests[row]
            if len(request.source or request.prompt) < ORDINARY_LENGTH:
                remedy = " or use a smaller beam" if search.width > 1 else ""
                raise PreprocError(
                    f"out of memory on line {request.line + 1} alone, which is not a long one; "
                    f"allow more memory{remedy}"
                )
            warn(f"line {request.line + 1} does not fit in memory; nothing is written for it")
            deliver(request, [Candidate([], -np.inf)] * search.nbest)

        lengths = [len(t.source) if t.source else len(t.prompt) + t.max_length for t in requests]
        self.splitter.map(
            work, np.arange(len(requests)), np.array(lengths) * search.width, leave_out
        )

    def _floats_needed(self, requests: list[Request], search: Search) -> int:
        """Each hypothesis has its logits, its sorted candidates, and cached keys and values."""
        settings, vocabulary = self._model.settings, len(self._model.output_weight)
        candidates = min(vocabulary, search.top_k or search.width + 1)
        length = max(
            len(t.source) if t.source else len(t.prompt) + min(t.max_length, ORDINARY_LENGTH)
            for t in requests
        )
        cached = 2 * settings.decoder_layers * settings.width * length
        return len(requests) * search.width * (vocabulary + 12 * candidates + cached)

    def _search(
        self, requests: list[Request], search: Search
    ) -> Iterator[tuple[Request, list[Candidate]]]:
        require_room(self._floats_needed(requests, search), self._model.device)
        if search.width > 1:
            yield from beam_search(Frontier(self._model, requests, self._banned), search)
            return
        drawn = defaultdict(list)
        for draw in range(search.nbest):
            for request, candidate in sample(
                Frontier(self._model, requests, self._banned), search, draw
            ):
                drawn[request].append(candidate)
                if len(drawn[request]) == search.nbest:
                    yield request, sorted(drawn[request], key=lambda candidate: -candidate.score)
