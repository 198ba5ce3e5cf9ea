"""Names of inputs and outputs, and of the files kept beside an output while it is written."""

import os
from contextlib import suppress

StrPath = str | os.PathLike[str]
STANDARD_STREAM = "-"
LONGEST_STEM = 200
# After a journal's name: the save that holds after a reboot, and a save that is being written.
SYNCED = "-synced"
UNFINISHED = "~"


def input_name(path: StrPath) -> str:
    return "stdin" if path == STANDARD_STREAM else os.fspath(path)


def beside(path: StrPath, suffix: str) -> str:
    """A hidden name in the same folder, so that a rename never crosses file systems."""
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
    for suffix in ("", UNFINISHED, SYNCED, SYNCED + UNFINISHED):
        if not os.path.isdir(path + suffix):
            remove_if_present(path + suffix)
