"""Remembering how far a run has come, so that the same command goes on after a kill."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, BinaryIO, NamedTuple

import preproc
from preproc.files.fingerprint import digest_of
from preproc.files.paths import (
    SYNCED,
    UNFINISHED,
    StrPath,
    beside,
    is_stream,
    remove_if_present,
    remove_journal,
)
from preproc.files.reading.source import Source
from preproc.files.writing.atomic import writing
from preproc.files.writing.output import Output, Position

FORMAT_VERSION = 1
# Raise it when an older journal's total would be misread, as when it lacks a field.
TOTALS_REVISION = 4
# The time before the first save, which costs imports that a short run should not pay for.
FIRST_SAVE_SECONDS = 0.25
# The least wait between two saves.
SAVE_SECONDS = 0.1
# The wait is also at least this multiple of the time that the last save took,
PATIENCE = 50
# and this multiple of the time that a cluster's pending writes took before it.
CATCH_UP = 10
# How often the outputs are synced to disk.
SYNC_SECONDS = 60
# In place of a boot id, for a checkpoint that is still good after a reboot.
ANY_BOOT = ""
CHECKSUM_BYTES = 4


class ResumePoint(NamedTuple):
    """A checkpoint: how much input is done, the stage's total, and each output's position."""

    lines: int
    bytes_done: int
    total: Any
    positions: tuple[Position, ...] = ()
    finished: bool = False  # saved only by a stage without outputs


class Journal:
    """Checkpoints of one run, beside its first output or at a path of the caller's choice.

    Killed processes lose nothing that they wrote, but a machine that goes down may. So now and
    then the outputs are synced, and after a reboot or on another machine only that save counts.
    A checkpoint is used only for the same inputs and the same `repr` of `work`.
    """

    def __init__(
        self, work: object, sources: Sequence[Source], outputs: Sequence[Output], path: str | None
    ) -> None:
        self._work = work
        self._sources = sources
        self._outputs = outputs
        paths = [output.partial.journal for output in outputs if output.partial]
        # A stream can be neither read again nor taken back.
        is_resumable = len(paths) == len(outputs) and all(source.stamp for source in sources)
        self._paths = (paths or [*filter(None, [path])]) if is_resumable else []
        self.has_saved = False
        self._synced_at = time.monotonic()
        self._due = self._synced_at + FIRST_SAVE_SECONDS

    def load(self) -> ResumePoint | None:
        """Return what an earlier run finished of the same work on the same inputs."""
        if not self._paths or not os.path.exists(self._paths[0]):
            return None
        # Every output has a journal, which any other writer of that name removes.
        if any(self._read(path) is None for path in self._paths[1:]):
            return None
        first = self._paths[0]
        checkpoint: ResumePoint | None = self._read(first) or self._read(first + SYNCED)
        is_intact = checkpoint and all(
            os.fstat(output.descriptor).st_size >= position.size
            for output, position in zip(self._outputs, checkpoint.positions, strict=True)
        )
        return checkpoint if is_intact else None

    def is_due(self) -> bool:
        return bool(self._paths) and time.monotonic() >= self._due

    def save(self, checkpoint: ResumePoint, waited: float = 0) -> None:
        """Write a checkpoint. `waited` is the seconds that the workers took to catch up with it."""
        positions = tuple(output.position() for output in self._outputs)
        checkpoint = checkpoint._replace(positions=positions)
        if not self.has_saved:
            for path in self._paths[1:]:
                self._write(path, ANY_BOOT, "see the first output")
        if self._outputs and time.monotonic() - self._synced_at > SYNC_SECONDS:
            for output in self._outputs:
                output.sync()
            self._write(self._paths[0] + SYNCED, ANY_BOOT, checkpoint)
            self._synced_at = time.monotonic()
        seconds = self._write(self._paths[0], _boot() if self._outputs else ANY_BOOT, checkpoint)
        self.has_saved = True
        self._due = time.monotonic() + max(SAVE_SECONDS, PATIENCE * seconds, CATCH_UP * waited)

    @cached_property
    def _header(self) -> bytes:
        inputs = [(source.path, source.stamp, source.reading) for source in self._sources]
        digest = digest_of(preproc.__version__, TOTALS_REVISION, self._work, inputs, self._paths)
        return f"preproc resume {FORMAT_VERSION} {digest}\n".encode()

    def _read(self, path: str) -> Any:
        """A journal's content, or None unless it is sound and for this work and this boot."""
        import pickle

        # A journal that is missing or damaged only costs the work. A FIFO must not block.
        flags = os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW
        with suppress(Exception), open(path, "rb", opener=lambda *_: os.open(path, flags)) as file:
            # It is a pickle, so it is trusted only if nobody else could have written it.
            status = os.fstat(file.fileno())
            is_private = status.st_uid == os.geteuid() and not status.st_mode & 0o022
            if (
                is_private
                and file.readline(200) == self._header
                and file.read(CHECKSUM_BYTES) == _checksum_of_rest(file)
                and pickle.load(file) in (ANY_BOOT, _boot())
            ):
                return pickle.load(file)
        return None

    def _write(self, path: str, boot: str, content: object) -> float:
        """Write a journal, and return the seconds that it took. A large total is not copied."""
        import pickle

        header, fresh, started = self._header, path + UNFINISHED, time.monotonic()
        with writing(path):
            remove_if_present(fresh)
            with open(os.open(fresh, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600), "r+b") as file:
                file.write(header + bytes(CHECKSUM_BYTES) + pickle.dumps(boot))
                pickle.dump(content, file, pickle.HIGHEST_PROTOCOL)
                file.seek(len(header) + CHECKSUM_BYTES)
                checksum = _checksum_of_rest(file)
                file.seek(len(header))
                file.write(checksum)
            os.replace(fresh, path)
        return time.monotonic() - started


@contextmanager
def journals_beside(output: StrPath | None, count: int) -> Iterator[Sequence[str | None]]:
    """Paths for the journals of `count` runs that write nothing, such as counting for `output`.

    The journals are removed afterwards, unless Ctrl-C ended the block.
    """
    if output is None or is_stream(output):
        yield [None] * count
        return
    paths = [beside(output, f"resume{number}") for number in range(count)]
    try:
        yield paths
    except KeyboardInterrupt:
        paths = []
        raise
    finally:
        for path in paths:
            remove_journal(path)


def _checksum_of_rest(file: BinaryIO) -> bytes:
    """The CRC of the file after its position, which stays. A wrong count would lose lines."""
    from zlib import crc32

    start, checksum = file.tell(), 0
    while piece := file.read(1 << 20):
        checksum = crc32(piece, checksum)
    file.seek(start)
    return checksum.to_bytes(CHECKSUM_BYTES)


def _boot() -> str:
    """An id of this machine and its present boot."""
    try:
        with open("/proc/sys/kernel/random/boot_id") as file:
            return file.read()
    except OSError:
        return f"{os.uname().nodename} {round((time.time() - time.monotonic()) / 10)}"
