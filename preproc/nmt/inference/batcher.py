"""Gathers concurrent asyncio requests into batches, which a thread decodes."""

import asyncio
from collections import defaultdict
from contextlib import suppress

from preproc.nmt.inference.decoder import Decoder
from preproc.nmt.search.requests import Candidate, Request, Search

# How long a first request waits for company.
GATHER_SECONDS = 0.005

Futures = dict[Request, asyncio.Future[list[Candidate]]]


class RequestBatcher:
    """The queue of one event loop. It needs no closing: its task ends when no request waits."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._waiting: dict[Search, Futures] = defaultdict(dict)
        self._worker: asyncio.Task[None] | None = None

    async def decode(self, request: Request, search: Search) -> list[Candidate]:
        """Return the request's candidates once it is finished, which may be before its batch is."""
        future = self._waiting[search][request] = asyncio.Future[list[Candidate]]()
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        try:
            return await future
        except asyncio.CancelledError:
            request.cancelled = True
            raise

    async def _work(self) -> None:
        try:
            while self._waiting:
                await asyncio.sleep(GATHER_SECONDS)
                search = next(iter(self._waiting))
                await self._decode_batch(self._waiting.pop(search), search)
        finally:
            self._worker = None  # a finished task would keep its event loop alive

    async def _decode_batch(self, futures: Futures, search: Search) -> None:
        loop = asyncio.get_running_loop()

        def settle(request: Request, candidates: list[Candidate]) -> None:
            if not futures[request].done():
                futures[request].set_result(candidates)

        def deliver(request: Request, candidates: list[Candidate]) -> None:
            # The loop may have been closed while this step was computed.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(settle, request, candidates)

        try:
            await asyncio.to_thread(self._decoder.stream, list(futures), search, deliver)
        except Exception as error:
            for future in futures.values():
                if not future.done():
                    future.set_exception(error)
