"""Work on ranges of a plain file's bytes, which a cluster's workers do where there is one."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from preproc.engine.chunks import Range
from preproc.engine.jobs import Job, Reporter, run_jobs
from preproc.engine.options import RunOptions
from preproc.engine.processor import PartReader
from preproc.files.atomic import atomic_write
from preproc.files.fingerprint import stamp_of
from preproc.files.lease import Lease
from preproc.files.output import Output
from preproc.files.paths import StrPath

Result = TypeVar("Result")
RANGE_BYTES = 128 << 20
# It divides a range.
PIECE_BYTES = 8 << 20


@dataclass(frozen=True)
class RangeJob(Job[list[Result]]):
    part: Range
    # Takes a piece's offset in the file, and the piece.
    function: Callable[[int, bytes], Result]
    lease: Lease | None = None

    @property
    def name(self) -> str:
        return str(self.part.file)

    @property
    def size(self) -> int:
        return self.part.size

    def is_within_reach(self) -> bool:
        with suppress(OSError):
            is_same = stamp_of(self.part.file).version == self.part.version
            return is_same and (not self.lease or self.lease.is_held())
        return False

    def run(self, report: Reporter) -> list[Result]:
        with closing(PartReader(self.part)) as reader:
            return [
                self.function(self.part.start + at, reader.read(at, PIECE_BYTES))
                for at in range(0, self.size, PIECE_BYTES)
            ]


def map_pieces(
    title: str, whole: Range, function: Callable[[int, bytes], Result], options: RunOptions
) -> list[Result]:
    """The result for each `PIECE_BYTES` of the file."""
    jobs = [RangeJob(part, function) for part in _ranges(whole)]
    return [result for results in run_jobs(title, jobs, options) for result in results]


def concatenate(parts: Sequence[StrPath], output: StrPath, options: RunOptions) -> None:
    """Byte for byte, so compressed parts make a compressed file."""
    if not options.scheduler:
        import shutil

        with atomic_write(output) as joined:
            for path in parts:
                with open(path, "rb") as file:
                    shutil.copyfileobj(file, joined, 1 << 20)
        return
    with Output(output) as sink:
        sink.rewind()
        assert sink.partial
        lease, jobs = Lease.grant(sink.partial, sink.name), []
        for path in parts:
            copy = partial(_copy, lease, sink.reserve(os.path.getsize(path)))
            jobs += [RangeJob(part, copy, lease) for part in _ranges(whole_file(path))]
        run_jobs("join", jobs, options)
        sink.commit()


def _copy(lease: Lease, start: int, offset: int, piece: bytes) -> None:
    lease.write_at(start + offset, piece)


def whole_file(path: StrPath) -> Range:
    stamp = stamp_of(path)
    return Range(os.path.realpath(path), 0, stamp.size, stamp.version)


def _ranges(whole: Range) -> Iterator[Range]:
    for start in range(0, whole.size, RANGE_BYTES):
        yield whole._replace(start=start, size=min(RANGE_BYTES, whole.size - start))
