"""New files for data-bin/ wait in a hidden folder, so that a failed run leaves no mixture there."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

FOLDER = ".staged"


def staged(path: Path) -> Path:
    """Where to write what is meant for `path`."""
    (path.parent / FOLDER).mkdir(exist_ok=True)
    return path.parent / FOLDER / path.name


def newest(path: Path) -> Path:
    """Where to read `path` during a run."""
    waiting = path.parent / FOLDER / path.name
    return waiting if waiting.exists() else path


def publish(folder: Path, outputs: Iterable[Path]) -> list[Path]:
    """Move up the outputs that wait in the folder, and return them."""
    moved = [path for path in outputs if path.parent == folder and newest(path) != path]
    for path in moved:
        os.replace(newest(path), path)
    shutil.rmtree(folder / FOLDER, ignore_errors=True)
    return moved
