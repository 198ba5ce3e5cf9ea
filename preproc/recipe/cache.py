"""The cache of a work folder: a ledger of what each task last did, and of the files' digests.

A task is up to date while its key and the content of its inputs and outputs are as recorded.
"""

import hashlib
import os
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Annotated

import msgspec

from preproc import messages
from preproc.dataset.builder import newest
from preproc.engine.jobs import PIECE_BYTES, map_pieces
from preproc.engine.options import RunOptions
from preproc.errors import DamagedFile, PreprocError
from preproc.files.compression import format_of_name
from preproc.files.fingerprint import digest_of, stamp_of
from preproc.files.reading.reader import parse_stored
from preproc.files.stored.folder import Folder
from preproc.files.stored.versioned import read_json, write_json
from preproc.files.writing.atomic import writing
from preproc.limits import MAX_COUNT
from preproc.recipe.plan.task import Task, TaskResult
from preproc.steps import pipeline
from preproc.workdir import DATA_BIN, FINAL, LEDGER, LEDGER_LOG, TEXT

FORMAT_VERSION = 1
# The revision of the code under every task, such as the reader. A new value redoes every work
# folder, so a fix to one step raises that step's `revision` instead.
SHARED_REVISION = 2
# From this many tasks on, a run adds its records to a log, which the ledger takes in at the end.
LONG_LEDGER = 64
# The folders whose files are removed once no task makes them. Downloads stay.
DISPOSABLE = tuple(f"{name}/" for name in (TEXT, DATA_BIN, FINAL, pipeline.FOLDER))


class CachedTask(msgspec.Struct, frozen=True):
    # A digest of the task's cache key, and of the content of its inputs and outputs.
    fingerprint: str
    outputs: list[str]
    result: TaskResult = msgspec.field(name="facts")
    seconds: Annotated[float, msgspec.Meta(ge=0, le=MAX_COUNT)]
    # Checksum of `result`. Release 0.1.0 wrote none.
    checksum: str | None = None

    def __post_init__(self) -> None:
        result = self.result
        figures = [result.lines_in or 0, result.lines_out or 0, *result.rejected.values()]
        figures += chain(result.figures.values(), *result.histograms.values())
        if not all(0 <= figure <= MAX_COUNT for figure in figures):
            raise ValueError("a figure is out of range")
        if self.checksum not in (None, _checksum(result)):
            raise ValueError("the figures were changed")


def _checksum(result: TaskResult) -> str:
    return hashlib.sha256(msgspec.json.encode(result)).hexdigest()[:16]


class _Ledger(msgspec.Struct):
    version: int = FORMAT_VERSION
    # Each file's stamp and digest, so that only a file with a new stamp is read.
    files: dict[str, tuple[tuple[int, ...], str]] = {}
    # Each task's record, by the name of its first output.
    records: dict[str, CachedTask] = {}
    # The digests that files had when they were dropped.
    dropped: dict[str, str] = {}

    def update(self, entries: "_Ledger") -> None:
        self.files |= entries.files
        self.records |= entries.records
        self.dropped |= entries.dropped


class TaskCache:
    def __init__(self, folder: Folder, options: RunOptions, droppable: set[Path]) -> None:
        """`droppable` has the files that the recipe removes once they have been read."""
        self.folder = folder
        self._workdir = Path(os.path.abspath(folder.path))
        self._options = options
        self._droppable = droppable
        self._path, self._log = folder.path / LEDGER, folder.path / LEDGER_LOG
        self._ledger = _Ledger()
        # Whether this run has written the whole ledger, so that the log may add to it.
        self._is_saved = False
        try:
            if os.path.exists(self._path):
                self._ledger = read_json(self._path, _Ledger, FORMAT_VERSION)
                self._read_log()
        except DamagedFile:
            self.discard()

    def discard(self) -> None:
        messages.warn(f"{self._path} is damaged, so every step is done again")
        self._ledger, self._is_saved = _Ledger(), False

    def is_current(self, task: Task) -> bool:
        record = self._ledger.records.get(self._name(task.outputs[0]))
        paths = *task.inputs, *task.outputs
        files = [newest(path) for path in paths if not self.is_dropped(path)]
        if record is None or not all(map(os.path.isfile, files)):
            return False
        # Later tasks allocate by `lines_out`, so it must be credible: a line takes at least a byte.
        texts = (path for path in paths if self._name(path).startswith(f"{TEXT}/"))
        is_plain = len(files) == len(paths) and not any(format_of_name(path.name) for path in texts)
        if is_plain and (record.result.lines_out or 0) > sum(map(os.path.getsize, files)):
            return False
        return record.fingerprint == self._fingerprint(task, self.digests(task.inputs))

    def is_dropped(self, path: Path) -> bool:
        """Whether the file was removed to save disk. It keeps its digest until a task reads it."""
        is_known = path in self._droppable and self._name(path) in self._ledger.dropped
        return is_known and not os.path.lexists(path)

    def drop(self, paths: list[Path]) -> None:
        """Remove the files, but remember their digests."""
        if digests := {self._name(path): self.digest(path) for path in filter(Path.is_file, paths)}:
            self._store(_Ledger(dropped=digests))
            self.folder.remove(digests)

    def record_of(self, task: Task) -> CachedTask:
        return self._ledger.records[self._name(task.outputs[0])]

    def enter(self, task: Task, inputs: list[str], result: TaskResult, seconds: float) -> None:
        """Record a finished task. `inputs` are its input digests from before the work."""
        outputs = [self._name(path) for path in task.outputs]
        before = self._ledger.records.get(outputs[0])
        # Outputs that the task no longer has stay listed until they are removed.
        outputs += [name for name in (before.outputs if before else []) if name not in outputs]
        record = CachedTask(
            self._fingerprint(task, inputs), outputs, result, seconds, _checksum(result)
        )
        names = self._ledger.files.keys() & map(self._name, (*task.inputs, *task.outputs))
        files = {name: self._ledger.files[name] for name in names}
        self._store(_Ledger(files=files, records={outputs[0]: record}))

    def moved(self, paths: list[Path]) -> None:
        """Note the new stamps of files that were only renamed, so they are not hashed again."""
        for path in paths:
            name = self._name(path)
            self._ledger.files[name] = tuple(stamp_of(path)), self._ledger.files[name][1]

    def keep_only(self, tasks: list[Task]) -> list[Path]:
        """Forget all other tasks. Remove and return their outputs, except edited files."""
        ledger = self._ledger
        paths = {path for task in tasks for path in (*task.inputs, *task.outputs)}
        used, real = {*map(self._name, paths)}, {*map(os.path.realpath, paths)}
        earlier = {name for record in ledger.records.values() for name in record.outputs} - used
        leftovers = {
            name for name in earlier if name.startswith(DISPOSABLE) and self.folder.made(name)
        }
        # A file that is now a source under another name stays.
        unused = (name for name in leftovers if os.path.realpath(self._workdir / name) not in real)
        unchanged = {*filter(self._is_unchanged, unused)}
        self.folder.remove(unchanged)
        self.folder.disown(leftovers - unchanged)
        firsts = {self._name(task.outputs[0]) for task in tasks}
        ledger.records = {name: ledger.records[name] for name in ledger.records if name in firsts}
        ledger.files = {name: known for name, known in ledger.files.items() if name in used}
        ledger.dropped = {name: digest for name, digest in ledger.dropped.items() if name in used}
        self.save()
        return [self.folder.path / name for name in unchanged]

    def save(self) -> None:
        write_json(self.folder.file(LEDGER), self._ledger)
        self.folder.remove([LEDGER_LOG])
        self._is_saved = True

    def _store(self, entries: _Ledger) -> None:
        """Add the entries. A long ledger gets them in its log, as rewriting it is quadratic."""
        self._ledger.update(entries)
        if self._is_saved and len(self._ledger.records) >= LONG_LEDGER:
            with writing(self._log), open(self.folder.log(LEDGER_LOG), "ab") as log:
                log.write(msgspec.json.encode(entries) + b"\n")
        else:
            self.save()

    def _read_log(self) -> None:
        """Add the log's entries. If a kill cut the last line short, that task is done again."""
        with suppress(PreprocError, msgspec.DecodeError, ValueError, RecursionError):
            for line in parse_stored(self._log, bytes).splitlines():
                self._ledger.update(msgspec.json.decode(line, type=_Ledger))

    def known_digests(self) -> set[str]:
        """The digest of every file in the ledger."""
        return {digest for _, digest in self._ledger.files.values()}

    def digests(self, paths: tuple[Path, ...]) -> list[str]:
        return [self.digest(path) for path in paths]

    def digest(self, path: Path) -> str:
        if self.is_dropped(path):
            return self._ledger.dropped[self._name(path)]
        name, stamp = self._name(path), tuple(stamp_of(newest(path)))
        if name not in self._ledger.files or self._ledger.files[name][0] != stamp:
            self._ledger.files[name] = stamp, _hash(newest(path), self._options)
        return self._ledger.files[name][1]

    def _is_unchanged(self, name: str) -> bool:
        """Whether an output is as its task wrote it, and so may be removed."""
        path, known = self._workdir / name, self._ledger.files.get(name)
        if not os.path.isfile(path):
            return False
        # Nobody edits these by hand, and with another dictionary their ids mean other words.
        if path.suffix in (".bin", ".idx") and name.startswith(DATA_BIN):
            return True
        return known is not None and known[1] == self.digest(path)

    def _fingerprint(self, task: Task, inputs: list[str]) -> str:
        return digest_of(SHARED_REVISION, task.cache_key, inputs, self.digests(task.outputs))

    def _name(self, path: Path) -> str:
        """The file's name in the ledger: relative if it is in the work folder, which may move."""
        name = os.path.abspath(path).removeprefix(os.path.join(self._workdir, ""))
        return os.fsencode(name).decode(errors="backslashreplace")


def _digest_of_piece(offset: int, piece: bytes) -> bytes:
    return hashlib.sha256(piece).digest()


def _hash(path: str, options: RunOptions) -> str:
    """Hash the file's pieces in parallel, and return a digest of their digests."""

    def hash_piece(start: int) -> bytes:
        digest = hashlib.sha256()
        for at in range(start, min(start + PIECE_BYTES, size), 1 << 18):
            digest.update(os.pread(file.fileno(), 1 << 18, at))
        return digest.digest()

    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size <= PIECE_BYTES:
            digests = [hash_piece(0)]
        elif options.scheduler:
            digests = map_pieces("hash", path, _digest_of_piece, options)
        else:
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(options.workers) as pool:
                digests = [*pool.map(hash_piece, range(0, size, PIECE_BYTES))]
    return hashlib.sha256(b"".join(digests)).hexdigest()
