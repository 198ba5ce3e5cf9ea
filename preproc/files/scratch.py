"""Hidden folders for what a run needs only while it lasts. All that they hold is preproc's."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from preproc.errors import PreprocError
from preproc.files.atomic import make_folder, remove_unless_file
from preproc.files.locking import lock_folder
from preproc.files.paths import StrPath, beside, is_stream

# In a temporary folder, once its run holds the lock.
LOCKED = ".locked"


def open_scratch(path: StrPath) -> Path:
    """Create the folder, or keep what an interrupted run left. It is and has no link or FIFO."""
    if os.path.islink(path) or not os.path.isdir(path):
        remove_unless_file(path)
        with suppress(OSError):
            os.unlink(path)
    make_folder(path)
    for entry in [*os.scandir(path)]:
        if entry.is_dir(follow_symlinks=False):
            open_scratch(entry.path)
        elif not entry.is_file(follow_symlinks=False):
            remove_unless_file(entry.path)
    return Path(path)


def remove_scratch(path: StrPath) -> None:
    shutil.rmtree(path, ignore_errors=True)


@contextmanager
def locked_scratch(path: StrPath) -> Iterator[Path]:
    """Yield a locked scratch folder, which outlasts an interrupt if it holds a resume journal."""
    with lock_folder(folder := open_scratch(path)):
        is_resumable = False
        try:
            yield folder
        except KeyboardInterrupt:
            is_resumable = any(name.endswith(".resume") for name in os.listdir(folder))
            raise
        finally:
            if not is_resumable:
                remove_scratch(folder)


@contextmanager
def scratch_for(output: str) -> Iterator[str]:
    """A folder beside the output, where workers can reach it, and the next run finds it."""
    if is_stream(output):
        folder = _temporary_folder()
    elif not os.path.isdir(os.path.dirname(folder := beside(output, "scratch"))):
        raise PreprocError(f"cannot write {output}: its folder does not exist; create it")
    with locked_scratch(folder) as path:
        (path / LOCKED).touch()
        yield folder


def _temporary_folder() -> str:
    """A pipe has no name to find it by, so every run removes the folders of killed ones."""
    # A lock may not reach other machines that share TMPDIR.
    prefix = f"preproc-{os.uname().nodename}-"
    folder = tempfile.mkdtemp(".scratch", prefix)
    for other in Path(folder).parent.glob(f"{prefix}{'?' * 8}.scratch"):
        with suppress(PreprocError, OSError):
            status = other.lstat()
            is_users = stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid()
            if is_users and (other / LOCKED).exists():
                with lock_folder(other):
                    remove_scratch(other)
    return folder
