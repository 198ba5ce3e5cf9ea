"""Scanning and joining plain files in ranges of bytes, so that a cluster can share the work."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from preproc.engine.chunks import Range, open_part
from preproc.engine.jobs import FileJob, Reporter, run_jobs
from preproc.engine.options import RunOptions
from preproc.files.fingerprint import stamp_of
from preproc.files.paths import StrPath
from preproc.files.writing.atomic import Lease, atomic_write
from preproc.files.writing.output import Output

Result = TypeVar("Result")
# A job takes one range, and reads it a piece at a time.
RANGE_BYTES = 128 << 20
PIECE_BYTES = 8 << 20


def map_pieces(
    title: str, whole: Range, function: Callable[[int, bytes], Result], options: RunOptions
) -> list[Result]:
    """The results of `function(offset, piece)` for each `PIECE_BYTES` of the file, in order."""
    jobs = _range_jobs(whole, function)
    return [result for results in run_jobs(title, jobs, options) for result in results]


def concatenate(parts: Sequence[StrPath], output: StrPath, options: RunOptions) -> None:
    """Join files byte for byte, so that compressed parts make a compressed file."""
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
            jobs += _range_jobs(whole_file(path), copy, lease)
        run_jobs("join", jobs, options)
        sink.commit()


def _copy(lease: Lease, start: int, offset: int, piece: bytes) -> None:
    lease.write_at(start + offset, piece)


def whole_file(path: StrPath) -> Range:
    stamp = stamp_of(path)
    return Range(os.path.realpath(path), 0, stamp.size, stamp.version)


def _range_jobs(
    whole: Range, function: Callable[[int, bytes], Result], lease: Lease | None = None
) -> list[FileJob[list[Result]]]:
    assert isinstance(whole.file, str) and whole.version
    versions = {whole.file: whole.version}
    parts = (
        whole._replace(start=start, size=min(RANGE_BYTES, whole.size - start))
        for start in range(0, whole.size, RANGE_BYTES)
    )
    return [
        FileJob(whole.file, part.size, versions, partial(_map_range, part, function), lease)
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
