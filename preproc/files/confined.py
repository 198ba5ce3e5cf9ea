"""preproc's own names in a work or model folder, which may have come from someone else.

A name that the user gives is written through a link. An own name never is: pass it through
`own_file`, `own_log` or `own_folder` first. Reading may follow a link, after `check_stored`.
Names that a stored file holds have the type `versioned.FileName`.
"""

import os
import stat
from contextlib import suppress
from typing import TypeVar

from preproc import messages
from preproc.errors import DamagedFile, PreprocError
from preproc.files.atomic import atomic_write, unwritable
from preproc.files.paths import StrPath

AnyPath = TypeVar("AnyPath", bound=StrPath)


def own_file(path: AnyPath) -> AnyPath:
    """For a file that is replaced whole: remove a link or a FIFO that stands in its place."""
    mode = _mode_of(path)
    if mode and stat.S_ISDIR(mode):
        try:
            os.rmdir(path)
        except OSError:
            raise PreprocError(f"{path} is damaged (it is a folder); move it away") from None
    elif mode and not stat.S_ISREG(mode):
        _remove(path, mode)
    return path


def own_log(path: AnyPath) -> AnyPath:
    """For a file that is changed in place: also part it from its hard links, by a copy."""
    if _mode_of(own_file(path)) and os.stat(path).st_nlink > 1:
        import shutil

        with open(path, "rb") as shared, atomic_write(path) as copy:
            shutil.copyfileobj(shared, copy)
    return path


def own_folder(path: AnyPath) -> AnyPath:
    """Create a hidden or scratch folder. Unlike text/ or checkpoints/, it is never a link."""
    if (mode := _mode_of(path)) and not stat.S_ISDIR(mode):
        _remove(path, mode)
    try:
        os.makedirs(path, exist_ok=True)
    except OSError as error:
        raise unwritable(path, error) from None
    return path


def check_stored(path: AnyPath) -> AnyPath:
    """Refuse a FIFO or a device, on which a reader would hang. A missing file is left to it."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise DamagedFile(path, "it is not a regular file")
    return path


def _mode_of(path: StrPath) -> int | None:
    with suppress(OSError):
        return os.lstat(path).st_mode
    return None


def _remove(path: StrPath, mode: int) -> None:
    try:
        target = os.readlink(path) if stat.S_ISLNK(mode) else None
        os.unlink(path)
    except OSError as error:
        raise unwritable(path, error) from None
    if target:
        messages.warn(f"replacing the link {path}; {target} stays as it is")
