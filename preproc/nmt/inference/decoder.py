"""Runs a search over any number of requests, in batches that fit in memory."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from preproc.errors import PreprocError
from preproc.nmt.data.batches import Integers
from preproc.nmt.memory import Splitter
from preproc.nmt.models.interface import Model
from preproc.nmt.search.requests import ORDINARY_LENGTH, Candidate, Request, Search

# The default number of tokens in a batch, with every beam counted.
BATCH_TOKENS = 8192


class Decoder:
    """Searches with a model, which may write any id but the `banned` ones."""

    def __init__(
        self, model: Model, banned: Sequence[int], batch_tokens: int = BATCH_TOKENS
    ) -> None:
        self._model = model
        self._banned = torch.tensor(banned, device=model.device)
        self._splitter = Splitter(batch_tokens)

    def decode(self, requests: Sequence[Request], search: Search) -> list[list[Candidate]]:
        """`search.nbest` candidates for each request, in the requests' order."""
        candidates: dict[Request, list[Candidate]] = {}
        self.stream(requests, search, candidates.__setitem__)
        return [candidates[request] for request in requests]

    @torch.inference_mode()
    def stream(
        self,
        requests: Sequence[Request],
        search: Search,
        deliver: Callable[[Request, list[Candidate]], None],
    ) -> None:
        """Call `deliver` with each request and its candidates, as soon as it finishes.

        A long request that does not fit in memory gets no candidate, if its caller can cut it.
        """
        search, delivered = search.with_default_beam(self._model.default_beam), set()

        def work(rows: Integers) -> None:
            # After a shortage of memory, a batch is tried again without what it has delivered.
            batch = [
                request
                for request in map(requests.__getitem__, rows)
                if request not in delivered and not request.cancelled
            ]
            results = self._model.search(batch, search, self._banned) if batch else ()
            for request, candidates in results:
                deliver(request, candidates)
                delivered.add(request)

        def leave_out(row: int) -> None:
            request = requests[row]
            if not request.can_be_cut or len(request.input_ids) < ORDINARY_LENGTH:
                remedy = " or use a smaller beam" if search.width > 1 else ""
                raise PreprocError(
                    f"out of memory on line {request.line + 1} alone, at "
                    f"{len(request.input_ids)} subwords; allow more memory{remedy}"
                )
            # Running out of memory may take seconds, so no request as long is tried.
            for other in requests:
                is_as_long = len(other.input_ids) >= len(request.input_ids)
                if other.can_be_cut and is_as_long and other not in delivered:
                    deliver(other, [])
                    delivered.add(other)

        sizes = np.array([request.expected_length() for request in requests]) * search.width
        self._splitter.map(work, [np.arange(len(requests))], sizes, leave_out)
