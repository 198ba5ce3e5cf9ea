"""Names of inputs and outputs, and of the files kept beside an output while it is written."""

import os
from contextlib import suppress
from typing import NamedTuple

StrPath = str | os.PathLike[str]
STANDARD_STREAM = "-"
# A file name of more bytes than this is shortened in the names of its hidden files.
LONGEST_STEM = 200
# Suffixes for the name of a resume journal.
SYNCED = "-synced"  # the checkpoint that is still good after a reboot
UNFINISHED = "~"  # a checkpoint that is being written
LEASE = "-lease"  # the token that lets a cluster's workers write the output


class NamedPath(NamedTuple):
    """A path with another name for messages, such as a scratch copy that is shown as "stdin"."""

    path: str
    shown: str

    def __fspath__(self) -> str:
        return self.path

    def __str__(self) -> str:
        return self.shown

    @classmethod
    def absolute(cls, path: StrPath) -> "NamedPath":
        """A path that works in a worker's current folder too, and is shown as the user wrote it."""
        return cls(os.path.join(os.getcwd(), path), input_name(path))


def input_name(path: StrPath) -> str:
    """What messages call this input."""
    return "stdin" if path == STANDARD_STREAM else str(path)


def beside(path: StrPath, suffix: str) -> str:
    """`a/.b.SUFFIX` for `a/b`: hidden, and in the same folder so that it can be renamed."""
    folder, name = os.path.split(os.path.realpath(path))
    if len(encoded := os.fsencode(name)) > LONGEST_STEM:
        from zlib import crc32

        name = f"{name[:40]}-{crc32(encoded):08x}"
    return os.path.join(folder, f".{name}.{suffix}")


def descriptor_named(path: StrPath) -> int | None:
    """The open descriptor that `-`, /dev/stdout, /dev/fd/N or a link to one of them stands for."""
    if path == STANDARD_STREAM:
        return 1
    name = os.path.abspath(path)
    for _ in range(16):
        folder, last = os.path.split(name)
        if folder in ("/dev/fd", "/proc/self/fd") and last.isdecimal() and len(last) < 10:
            return int(last)
        if not os.path.islink(name):
            break
        name = os.path.normpath(os.path.join(folder, os.readlink(name)))
    return None


def is_stream(path: StrPath) -> bool:
    """Whether output to this name must be written in place, as it cannot be renamed over."""
    return descriptor_named(path) is not None or (os.path.exists(path) and not os.path.isfile(path))


def remove_if_present(path: StrPath) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def remove_journal(path: str) -> None:
    """Remove a resume journal, with the files that belong to it."""
    for suffix in ("", UNFINISHED, SYNCED, SYNCED + UNFINISHED, LEASE):
        if not os.path.isdir(path + suffix):
            remove_if_present(path + suffix)


def split_member(path: StrPath) -> tuple[StrPath, str | None]:
    """`a.zip/b/c` gives `("a.zip", "b/c")` if a.zip is a file. Other paths give `(path, None)`."""
    archive, member = os.fspath(path), ""
    while archive and not os.path.lexists(archive):
        archive, last = os.path.split(archive)
        member = f"{last}/{member}".rstrip("/")
    if not (member and os.path.isfile(archive)):
        return path, None
    return NamedPath(archive, input_name(path).removesuffix(f"/{member}")), member


def stands_for(read: StrPath, output: StrPath) -> bool:
    """Whether writing `output` would replace the input `read`, its archive, or stdin's file."""
    if read != STANDARD_STREAM:
        return os.path.realpath(split_member(read)[0]) == os.path.realpath(output)
    with suppress(OSError):
        return os.path.samestat(os.fstat(0), os.stat(output))
    return False
