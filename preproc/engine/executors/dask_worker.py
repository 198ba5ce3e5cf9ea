"""What a Dask worker does with a chunk: process it, keep its text, and write that where told."""

import pickle
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import preproc
from preproc.engine.chunks import Chunk
from preproc.engine.processor import ChunkProcessor, Finished, StageJob
from preproc.engine.stage import Bytes
from preproc.errors import PreprocError
from preproc.files.compression import ZSTD
from preproc.files.writing.atomic import Lease

# Dask has no initializer, so each of its threads keeps the stage that it loaded last.
_loaded = threading.local()


class Sealed:
    """Wraps an argument, since Dask would search its tuples for tasks, and rebuild them."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def unseal(self) -> Any:
        return self._value


class ClusterJob(NamedTuple):
    """What every worker gets once for a run."""

    job: StageJob
    # One for each output, or none if the outputs must go to the client.
    leases: tuple[Lease, ...]
    # A random id, by which a worker knows that it must load another stage.
    run: str


@dataclass
class Processed:
    """A chunk's result. If its worker can write the outputs, they stay there when it is sent."""

    lines: int
    sizes: list[int]
    packed_summary: bytes
    # The worker's address, if it keeps the outputs.
    holder: str | None
    outputs: Sequence[Bytes] | None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | ({"outputs": None} if self.holder else {})

    def __sizeof__(self) -> int:
        """Dask goes by this in placing tasks and in guarding memory."""
        return sum(self.sizes) + len(self.packed_summary)


def pack(value: Any) -> bytes:
    """Compress a summary or a decision for the network."""
    return ZSTD.compress(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))


def unpack(packed: bytes) -> Any:
    return pickle.loads(ZSTD.decompressor().decompress(packed))


def check_version(who: str, installed: str, required: str) -> None:
    if installed != required:
        raise PreprocError(
            f"{who} has preproc version {installed}, but this is {required}; "
            "install the same version on every worker"
        )


def process(sent: Sealed, chunk: Sealed, version: str) -> Processed:
    """The task for one chunk. `sent` holds the `ClusterJob`, and `version` is the client's."""
    from distributed import get_worker

    check_version("a worker", preproc.__version__, version)
    work: ClusterJob = sent.unseal()
    lines, outputs, summary, _ = _process(work, chunk.unseal())
    writes = work.leases and all(lease.is_held() for lease in work.leases)
    holder = get_worker().address if writes else None
    return Processed(lines, [*map(len, outputs)], pack(summary), holder, outputs)


class Placement(NamedTuple):
    """What a worker needs to revise a held chunk and write it."""

    chunk: Chunk
    # What `Stage.merge` returned for the chunk.
    packed_decision: bytes
    # Where each output goes, once its size is known.
    offsets: Sequence[int] = ()
    sizes: Sequence[int] = ()


def measure(sent: Sealed, processed: Processed, placement: Sealed) -> tuple[list[int], bytes]:
    """The task that revises a held chunk. It returns the outputs' sizes, and a packed summary."""
    outputs, summary = _revised(sent.unseal(), processed, placement.unseal())
    return [*map(len, outputs)], pack(summary)


def write(sent: Sealed, processed: Processed, placement: Sealed) -> None:
    """The task that revises a held chunk, and writes it at its offsets."""
    work: ClusterJob = sent.unseal()
    place: Placement = placement.unseal()
    outputs, _ = _revised(work, processed, place)
    if [*map(len, outputs)] != place.sizes:
        raise PreprocError(
            f"{work.job.stage.name} gave another result when a lost worker's chunk was redone; "
            "run again, and give a step that draws at random a seed"
        )
    for lease, offset, text in zip(work.leases, place.offsets, outputs, strict=True):
        lease.write_at(offset, text)


def _revised(
    work: ClusterJob, processed: Processed, place: Placement
) -> tuple[Sequence[Bytes], Any]:
    if (outputs := processed.outputs) is None:  # the result was moved, or spilled to disk
        outputs = _process(work, place.chunk).outputs
    decision = unpack(place.packed_decision)
    return (outputs, None) if decision is None else work.job.stage.revise(outputs, decision)


def _process(work: ClusterJob, chunk: Chunk) -> Finished:
    if getattr(_loaded, "run", None) != work.run:
        _loaded.run, _loaded.processor = work.run, ChunkProcessor(work.job)
    processor: ChunkProcessor = _loaded.processor
    try:
        return processor.finish(chunk)
    except BaseException:
        _loaded.run = None  # it may hold half a summary
        raise
