"""Hidden folders for what a run needs only while it lasts. All that they hold is preproc's."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from preproc.errors import PreprocError
from preproc.files.paths import StrPath, beside, is_stream
from preproc.files.writing.atomic import make_folder, remove_if_empty, remove_unless_file
from preproc.files.writing.locking import lock_folder

# Marks a temporary folder whose run has taken its lock, so that a free lock means a killed run.
LOCKED = ".locked"


def open_scratch(path: StrPath) -> Path:
    """Create a scratch folder, or keep what an interrupted run left, except links and FIFOs."""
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
    """A scratch folder beside the output, where workers can reach it and the next run finds it."""
    folder = _temporary_folder() if is_stream(output) else beside(output, "scratch")
    new_folders = make_folder(os.path.dirname(output), output)
    try:
        with locked_scratch(folder) as path:
            (path / LOCKED).touch()
            yield folder
    finally:
        remove_if_empty(new_folders)


def _temporary_folder() -> str:
    """Make a folder in TMPDIR, and remove those that killed runs have left there."""
    # Only this machine's folders, since a lock may not reach others that share TMPDIR.
    prefix = f"preproc-{os.uname().nodename}-"
    folder = tempfile.mkdtemp(".scratch", prefix)
    for other in Path(folder).parent.glob(f"{prefix}{'?' * 8}.scratch"):
        with suppress(PreprocError, OSError):
            status = other.lstat()
            belongs_to_user = stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid()
            if belongs_to_user and (other / LOCKED).exists():
                with lock_folder(other):
                    remove_scratch(other)
    return folder
