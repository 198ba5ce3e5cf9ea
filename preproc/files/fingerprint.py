"""Telling whether a file or a setting has changed."""

import os
from contextlib import suppress
from typing import NamedTuple

from preproc.files.paths import StrPath


class Stamp(NamedTuple):
    """A file's metadata. Any write changes it, even one that restores the size and the mtime."""

    size: int
    modified: int  # mtime, in nanoseconds
    changed: int  # ctime
    inode: int

    @property
    def version(self) -> tuple[int, int]:
        """The part that all machines agree on, and that renaming or linking leaves alone."""
        return self.size, self.modified


def stamp_of(file: StrPath | int) -> Stamp:
    status = os.stat(file)
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


# The stamp of each file that this process has read as input.
input_stamps: set[Stamp] = set()


def was_input(path: StrPath) -> bool:
    """Whether this process has read the file as it is now, under any name or as stdin."""
    with suppress(OSError):
        return stamp_of(path) in input_stamps
    return False


def digest_of_file(path: StrPath) -> str:
    import hashlib

    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_of(*values: object) -> str:
    """Hash values whose `repr` is complete and the same in every process (so no sets)."""
    import hashlib

    return hashlib.sha256(ascii(values).encode()).hexdigest()
