"""Folders in which jobs leave their results, so that an interrupted run does not do them again."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple, TypeVar

import msgspec

import preproc
from preproc.errors import DamagedFile
from preproc.files.fingerprint import digest_of, stamp_of
from preproc.files.paths import StrPath, split_member
from preproc.files.reading.reader import read_bytes
from preproc.files.writing.atomic import unwritable
from preproc.files.writing.output import write_output

Summary = TypeVar("Summary")
SUMMARY = "summary"
SIZES = "sizes"


class ScratchFolder(NamedTuple):
    """One job's results, with a summary that `finish` writes."""

    path: str

    def file(self, name: object) -> str:
        return os.path.join(self.path, str(name))

    def is_complete(self) -> bool:
        """Whether all files have their recorded sizes. A power cut may have shortened one."""
        with suppress(OSError), open(self.file(SIZES), "rb") as sizes:
            return sizes.read() == self._sizes()
        return False

    def summary(self, kind: type[Summary]) -> Summary:
        try:
            return msgspec.msgpack.decode(read_bytes(self.file(SUMMARY)), type=kind)
        except msgspec.DecodeError as error:
            raise DamagedFile(self.path, f"{error}; remove it") from None

    @contextmanager
    def draft(self) -> Iterator["ScratchFolder"]:
        """Yield a temporary folder that then becomes this one.

        A killed run's worker may still be doing the same job, and whichever ends first wins.
        """
        draft = ScratchFolder(f"{self.path}.{os.urandom(8).hex()}")
        try:
            os.mkdir(draft.path)
            yield draft
            if not self.is_complete():
                self.remove()
                os.rename(draft.path, self.path)
        except OSError as error:
            if not self.is_complete():
                raise unwritable(self.path, error) from None
        finally:
            draft.remove()

    def finish(self, summary: object) -> None:
        """Store the summary, and record the files' sizes, which makes the folder complete."""
        write_output(self.file(SUMMARY), msgspec.msgpack.encode(summary))
        write_output(self.file(SIZES), self._sizes())

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def _sizes(self) -> bytes:
        names = sorted({*os.listdir(self.path)} - {SIZES})
        return ascii([(name, os.path.getsize(self.file(name))) for name in names]).encode()


def folder_for(scratch: StrPath, inputs: Iterable[StrPath], *keys: object) -> ScratchFolder:
    """A job's folder within `scratch`, named by a digest of its inputs' stamps and its keys."""
    stamps = [stamp_of(split_member(path)[0]) for path in inputs]
    name = digest_of(preproc.__version__, stamps, keys)[:32]
    return ScratchFolder(os.path.join(os.path.abspath(scratch), name))
