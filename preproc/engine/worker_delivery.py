"""Having a cluster's workers write their own text. Only sizes, offsets and summaries travel."""

from collections import deque
from collections.abc import Sequence
from typing import Any

from preproc import messages
from preproc.engine.dispatch import Delivery
from preproc.engine.executors.dask import DaskExecutor, FollowUp, HeldChunk
from preproc.engine.executors.dask_worker import Placement, measure, pack, unpack, write
from preproc.engine.processor import Finished
from preproc.engine.stage import Stage
from preproc.files.writing.atomic import Lease
from preproc.files.writing.output import Output


class WorkerDelivery(Delivery):
    """Gives each chunk its offsets in input order. Its worker then writes there at any time."""

    def __init__(
        self,
        stage: Stage[Any],
        total: Any,
        sinks: Sequence[Output],
        *,
        cluster: DaskExecutor,
        leases: Sequence[Lease],
    ) -> None:
        super().__init__(stage, total, sinks)
        self._cluster = cluster
        self._leases = leases
        # A chunk that the stage revises must be measured again before it gets its offsets.
        self._measuring: deque[FollowUp] = deque()
        self._writing: deque[FollowUp] = deque()
        self._has_written = False

    def add(self, finished: Finished) -> None:
        if not (held := finished.held):
            self._write_here(finished)
            return
        decision = self._stage.merge(self._total, finished.summary)
        placement = Placement(held.chunk, pack(decision))
        if decision is None:
            self._advance(0, self._cluster.capacity)
            self._place(held, placement, held.sizes)
        else:
            self._measuring.append(self._cluster.start(FollowUp(measure, held, placement)))
            self._advance(self._cluster.capacity, self._cluster.capacity)

    def settle(self) -> None:
        self._advance(0, 0)

    def _advance(self, measuring: int, writing: int) -> None:
        """Take the answers that have come, and wait until at most this many calls are left."""
        while call := _next_answered(self._measuring, measuring):
            sizes, summary = self._cluster.result_of(call)
            self._stage.merge(self._total, unpack(summary))
            self._place(call.held, call.placement, sizes)
        while call := _next_answered(self._writing, writing):
            self._cluster.result_of(call)

    def _place(self, held: HeldChunk, placement: Placement, sizes: list[int]) -> None:
        offsets = [sink.reserve(size) for sink, size in zip(self._sinks, sizes, strict=True)]
        placement = placement._replace(offsets=offsets, sizes=sizes)
        self._writing.append(self._cluster.start(FollowUp(write, held, placement)))

    def _write_here(self, finished: Finished) -> None:
        """Write a chunk whose worker cannot reach the output."""
        if not self._has_written:
            name, self._has_written = self._sinks[0].name, True
            messages.note(f"a worker cannot write {name}, so its text comes back over the network")
        self._advance(0, self._cluster.capacity)
        for sink, lease, text in zip(
            self._sinks, self._leases, self._merged(finished), strict=True
        ):
            lease.write_at(sink.reserve(len(text)), text)


def _next_answered(calls: deque[FollowUp], most: int) -> FollowUp | None:
    return calls.popleft() if calls and (len(calls) > most or calls[0].future.done()) else None
