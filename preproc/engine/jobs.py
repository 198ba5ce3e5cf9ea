"""Running work that is not cut into lines, in the pool or on a cluster.

A job is a function that handles files by itself: it may read one shard, or hash a range of bytes.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any, Generic, TypeVar

from preproc import messages
from preproc.engine.chunks import SMALLEST_SHARE, Chunk, Range, open_part
from preproc.engine.dispatch import Dispatcher
from preproc.engine.options import RunOptions
from preproc.engine.processor import DeadlyChunk, StageJob
from preproc.engine.stage import Block, GatheringWorker, Stage, Worker
from preproc.errors import PreprocError
from preproc.files.fingerprint import Stamp, stamp_of
from preproc.files.paths import StrPath, input_name, split_member
from preproc.files.reading import DEFAULT_READING
from preproc.files.writing.atomic import Lease, PartialFile, atomic_write, writing
from preproc.native.choice import current_engine
from preproc.progress import Progress

Result = TypeVar("Result")
# A job calls this with the number of input bytes that it has done so far.
Reporter = Callable[[int], None]
# A job on a plain file takes one range of this size, and reads it a piece at a time.
RANGE_BYTES = 128 << 20
PIECE_BYTES = 8 << 20


@dataclass(frozen=True)
class FileJob(Generic[Result]):
    """A function that reads and writes files by itself.

    `run` must be picklable and use absolute paths. It may be called twice, if its worker dies.
    """

    # What messages call the job.
    name: str
    # The bytes of its input.
    size: int
    # The `Stamp.version` of each input file.
    versions: dict[str, tuple[int, int]]
    run: Callable[[Reporter], Result]
    # Set if the job writes a range of a shared output.
    lease: Lease | None = None

    @classmethod
    def reading(
        cls, inputs: Sequence[StrPath], run: Callable[[Reporter], Result]
    ) -> "FileJob[Result]":
        """A job that reads these files whole."""
        stamps = {os.path.abspath(file): stamp_of(file) for file, _ in map(split_member, inputs)}
        versions = {file: stamp.version for file, stamp in stamps.items()}
        size = sum(stamp.size for stamp in stamps.values())
        return cls(input_name(inputs[0]), size, versions, run)

    def is_within_reach(self) -> bool:
        """Whether this machine sees the job's files. If a worker does not, the parent runs it."""
        with suppress(OSError):
            is_same = all(stamp_of(file).version == self.versions[file] for file in self.versions)
            return is_same and (not self.lease or self.lease.is_held())
        return False


def run_jobs(title: str, jobs: Sequence[FileJob[Result]], options: RunOptions) -> list[Result]:
    """Run the jobs under a progress bar called `title`, and return their results in order."""
    sizes = [job.size for job in jobs]
    results: dict[int, Result] = {}
    with Progress(title, sum(sizes)) as progress:
        if is_spread(sizes, options):
            # The largest come first, so that none of them is left to run alone at the end.
            order = sorted(range(len(jobs)), key=lambda index: -sizes[index])
            chunks = (Chunk((b"%d\n" % index,), index, 0, index != order[-1]) for index in order)
            work = StageJob(_JobStage(jobs), (DEFAULT_READING,), current_engine())
            with closing(Dispatcher(work, options)) as dispatcher:
                try:
                    for chunk, finished in dispatcher.results(chunks):
                        results |= finished.summary
                        progress.update(sizes[chunk.first_line] if finished.summary else 0)
                except DeadlyChunk as how:
                    raise PreprocError(
                        f"{jobs[how.chunk.first_line].name} killed its worker {how}; "
                        "allow more memory for each job"
                    ) from None
            if len(results) < len(jobs):
                messages.note(f"{title}: a worker cannot reach the files, so this machine does it")
        for index in sorted({*range(len(jobs))} - results.keys()):
            results[index] = _run_inline(jobs[index], progress)
    return [results[index] for index in range(len(jobs))]


def is_spread(sizes: Sequence[int], options: RunOptions) -> bool:
    """Whether jobs of these sizes go to workers. A small amount of work runs inline."""
    has_room = bool(options.scheduler) or min(len(sizes), options.workers) > 1
    return has_room and sum(sizes) > (options.chunk_size or SMALLEST_SHARE)


def _run_inline(job: FileJob[Result], progress: Progress) -> Result:
    start = progress.done
    result = job.run(lambda done: progress.update(start + min(done, job.size) - progress.done))
    progress.update(start + job.size - progress.done)
    return result


@dataclass(frozen=True)
class _JobStage(Stage[Any]):
    """Jobs as a stage: a chunk's `first_line` is a job's index, and its summary {index: result}."""

    name = "jobs"

    jobs: Sequence[FileJob[Any]]

    def load(self) -> Worker:
        def process(block: Block, results: dict[int, Any]) -> list[bytes]:
            if (job := self.jobs[block.first_line]).is_within_reach():
                results[block.first_line] = job.run(lambda done: None)
            return []

        return GatheringWorker(process, dict)


def map_pieces(
    title: str,
    path: StrPath,
    function: Callable[[int, bytes], Result],
    options: RunOptions,
    *,
    stamp: Stamp | None = None,
) -> list[Result]:
    """The results of `function(offset, piece)` for each `PIECE_BYTES` of a file, in order.

    A caller that has the file open gives its `stamp`, so that a file replaced since is refused.
    """
    by_range = run_jobs(title, _range_jobs(path, stamp or stamp_of(path), function), options)
    return [result for results in by_range for result in results]


def concatenate(parts: Sequence[StrPath], output: StrPath, options: RunOptions) -> None:
    """Join files byte for byte, so that compressed parts make a compressed file."""
    if not options.scheduler:
        import shutil

        with atomic_write(output) as file:
            for path in parts:
                with open(path, "rb") as part:
                    shutil.copyfileobj(part, file, 1 << 20)
        return
    with writing(output), PartialFile(output) as joined:
        joined.rewind(0)
        lease = Lease.grant(joined, str(output))
        starts = accumulate(map(os.path.getsize, parts), initial=0)
        jobs = [
            job
            for path, start in zip(parts, starts, strict=False)
            for job in _range_jobs(path, stamp_of(path), partial(_copy, lease, start), lease)
        ]
        run_jobs("join", jobs, options)
        joined.commit()


def _copy(lease: Lease, start: int, offset: int, piece: bytes) -> None:
    lease.write_at(start + offset, piece)


def _range_jobs(
    path: StrPath,
    stamp: Stamp,
    function: Callable[[int, bytes], Result],
    lease: Lease | None = None,
) -> list[FileJob[list[Result]]]:
    """A job for each `RANGE_BYTES` of a file, which calls `function` as `map_pieces` says."""
    file = os.path.realpath(path)
    parts = (
        Range(file, start, min(RANGE_BYTES, stamp.size - start), stamp.version)
        for start in range(0, stamp.size, RANGE_BYTES)
    )
    return [
        FileJob(file, part.size, {file: stamp.version}, partial(_map_range, part, function), lease)
        for part in parts
    ]


def _map_range(
    part: Range, function: Callable[[int, bytes], Result], report: Reporter
) -> list[Result]:
    with open_part(part) as read:
        return [
            function(part.start + offset, read(offset, PIECE_BYTES))
            for offset in range(0, part.size, PIECE_BYTES)
        ]
