"""Finding the folder of a stored step's scripts or plug-ins.

pipeline.json is published with a model, and so holds no path of its maker. The work folder around
the model keeps those paths in a file of its own.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from preproc.errors import PreprocError
from preproc.files.reader import parse_stored
from preproc.steps.context import StepContext

CODE_FOLDERS = ".code-folders.json"


def format_folders(folders: Mapping[str, Path], workdir: Path) -> bytes:
    """By label: a relative path, for a moved project, and a whole one, for a moved work folder."""
    real = {label: os.path.realpath(folder) for label, folder in folders.items()}
    start = os.path.realpath(workdir)
    return json.dumps({it: [os.path.relpath(real[it], start), real[it]] for it in real}).encode()


def likely_folders(context: StepContext) -> list[Path]:
    """Where the step's code may be, best first."""
    above = context.resource_folder.parents
    # Only an earlier release's file, or a recipe that fine-tunes, names the folder itself.
    named = [context.recipe_folder] * context.recipe_folder.is_absolute()
    recorded = (it / path for it in above for path in _recorded(it / CODE_FOLDERS, context))
    folders = filter(os.path.isdir, [*named, *recorded, Path(), *above])
    return [*dict.fromkeys(Path(os.path.realpath(folder)) for folder in folders)]


def _recorded(path: Path, context: StepContext) -> list[str]:
    with suppress(OSError, PreprocError, msgspec.DecodeError):
        # A folder above, such as /tmp, may hold anyone's files.
        if path.stat().st_uid == context.resource_folder.stat().st_uid:
            table = msgspec.json.decode(parse_stored(path, bytes), type=dict[str, list[str]])
            return table.get(context.label, [])
    return []
