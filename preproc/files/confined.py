"""preproc's own names in a work or model folder, which may have come from someone else.

A name that the user gives is written through a link. An own name never is: pass it through
`own_file`, `own_log` or `own_folder` first. Reading may follow a link, after `check_stored`.
Names that a stored file holds have the type `versioned.FileName`.
"""

import os
import re
import stat
from contextlib import suppress
from typing import TypeVar

from preproc import messages
from preproc.errors import PreprocError
from preproc.files.atomic import atomic_write, unwritable
from preproc.files.paths import StrPath
from preproc.files.reader import check_stored as check_stored
from preproc.files.reader import parse_stored as parse_stored

HEADER_BYTES = 4096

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


def own_log(path: AnyPath, header: bytes | None = None) -> AnyPath:
    """For a file that is changed in place: also part it from its hard links, by a copy.

    A symlink becomes a copy too if its target starts with the pattern `header`, as in a folder
    kept by DVC. Any other target may be a private file, which must not get into the folder.
    """
    if header and os.path.islink(path) and _starts_with(path, header):
        target = os.readlink(str(path))
        _replace_by_copy(path)
        messages.warn(f"replacing the link {path} by a copy; {target} stays as it is")
    elif _mode_of(own_file(path)) and os.stat(path).st_nlink > 1:
        _replace_by_copy(path)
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


def _mode_of(path: StrPath) -> int | None:
    with suppress(OSError):
        return os.lstat(path).st_mode
    return None


def _starts_with(path: StrPath, pattern: bytes) -> bool:
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return bool(re.match(pattern, file.read(HEADER_BYTES)))
    return False


def _replace_by_copy(path: StrPath) -> None:
    import shutil

    # Under another name, since `atomic_write` would follow a link.
    folder, name = os.path.split(path)
    draft = own_file(os.path.join(folder, f".{name}.copy"))
    with open(path, "rb") as shared, atomic_write(draft) as copy:
        shutil.copyfileobj(shared, copy)
        # A cache keeps its files read-only.
        with suppress(PermissionError):
            os.fchmod(copy.fileno(), os.stat(path).st_mode & 0o666 | stat.S_IWUSR)
    os.replace(draft, path)


def _remove(path: StrPath, mode: int) -> None:
    try:
        target = os.readlink(path) if stat.S_ISLNK(mode) else None
        os.unlink(path)
    except OSError as error:
        raise unwritable(path, error) from None
    if target:
        messages.warn(f"replacing the link {path}; {target} stays as it is")
