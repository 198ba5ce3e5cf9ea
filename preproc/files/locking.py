"""Keeping two runs out of one folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from preproc.errors import PreprocError
from preproc.files.atomic import unwritable
from preproc.files.paths import StrPath


@contextmanager
def lock_folder(folder: StrPath) -> Iterator[None]:
    """Create the folder and hold it. One process may nest this; a killed one lets go."""
    from filelock import FileLock, Timeout

    path = os.path.join(os.path.realpath(folder), ".lock")
    try:
        os.makedirs(folder, exist_ok=True)
        lock = FileLock(path, timeout=0, is_singleton=True)
        lock.acquire()
    except Timeout:
        raise PreprocError(
            f"another run is using {folder}; wait for it to end, or choose another folder"
        ) from None
    except OSError as error:
        raise unwritable(folder, error) from None
    try:
        yield
    finally:
        lock.release()
