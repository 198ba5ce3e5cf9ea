"""Continuing prompts with a language model, in one call or concurrently through asyncio."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from weakref import WeakKeyDictionary

from preproc.errors import PreprocError
from preproc.messages import warn
from preproc.nmt.inference.decoder import Decoder
from preproc.nmt.inference.predictor import Hypothesis, Predictor
from preproc.nmt.search.requests import MAX_LENGTH, Candidate, Request, Search, check_count
from preproc.portable.profile import LONGEST_INPUT

# How long a request waits for others to share its batch.
GATHER_SECONDS = 0.005


class Continuer:
    """Continues raw prompts. A prompt's line number seeds its sampling."""

    def __init__(self, predictor: Predictor) -> None:
        if predictor.folder.translates:
            raise PreprocError(
                f"{predictor.folder.path} is a translation model; use `preproc translate`"
            )
        self._decoder = predictor.decoder
        self._side = predictor.folder.target
        # A batcher for each event loop that has called.
        self._batchers: WeakKeyDictionary[object, RequestBatcher] = WeakKeyDictionary()

    def continue_all(
        self, prompts: Sequence[str], search: Search, max_length: int, first_line: int = 0
    ) -> list[list[Hypothesis]]:
        """`search.nbest` continuations of each prompt, with up to `max_length` new subwords."""
        segmented = self._side.segment(prompts)
        requests = [
            self._request(line, prompt, max_length)
            for line, prompt in enumerate(segmented, first_line)
        ]
        return list(map(self._hypotheses, segmented, self._decoder.decode(requests, search)))

    async def continue_one(self, prompt: str, line: int, search: Search, max_length: int) -> str:
        """The prompt with its best continuation. Concurrent calls share a batch."""
        (segmented,) = self._side.segment([prompt])
        batcher = self._batchers.setdefault(
            asyncio.get_running_loop(), RequestBatcher(self._decoder)
        )
        candidates = await batcher.decode(self._request(line, segmented, max_length), search)
        return self._hypotheses(segmented, candidates)[0].text

    def _request(self, line: int, segmented: str, max_length: int) -> Request:
        check_count("max_length", max_length, MAX_LENGTH)
        prompt = self._side.dictionary.encode_line(segmented)[:-1]  # without </s>
        if len(prompt) > LONGEST_INPUT:
            warn(
                f"line {line + 1} is too long, at {len(prompt)} subwords; "
                f"the model reads only the last {LONGEST_INPUT}"
            )
        return Request(line, {}, prompt[-LONGEST_INPUT:], max_length)

    def _hypotheses(self, segmented: str, candidates: list[Candidate]) -> list[Hypothesis]:
        # The prompt is taken from its subwords, since its ids have lost the unknown ones.
        prompt = self._side.dictionary.split(segmented)
        subwords = [prompt + self._side.subwords(candidate.ids) for candidate in candidates]
        texts = self._side.preprocessing.decode([*map(" ".join, subwords)], self._side.name)
        return [*map(Hypothesis, texts, (candidate.score for candidate in candidates), subwords)]


class RequestBatcher:
    """Gathers the concurrent requests of one event loop into batches, which a thread decodes.

    It needs no closing, since its task ends when no request waits.
    """

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._waiting: dict[Search, dict[Request, Future[list[Candidate]]]] = defaultdict(dict)
        self._worker: asyncio.Task[None] | None = None

    async def decode(self, request: Request, search: Search) -> list[Candidate]:
        """Return the request's candidates once it is finished, which may be before its batch is."""
        future = self._waiting[search][request] = Future[list[Candidate]]()
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            request.cancelled = True
            raise

    async def _work(self) -> None:
        try:
            while self._waiting:
                await asyncio.sleep(GATHER_SECONDS)
                search = next(iter(self._waiting))
                await asyncio.to_thread(self._decode_batch, self._waiting.pop(search), search)
        finally:
            self._worker = None  # a finished task would keep its event loop alive

    def _decode_batch(
        self, futures: dict[Request, Future[list[Candidate]]], search: Search
    ) -> None:
        def deliver(request: Request, candidates: list[Candidate]) -> None:
            with suppress(InvalidStateError):  # cancelled meanwhile
                futures[request].set_result(candidates)

        try:
            self._decoder.stream([*futures], search, deliver)
        except Exception as error:
            for future in futures.values():
                with suppress(InvalidStateError):  # cancelled, or delivered before the error
                    future.set_exception(error)
