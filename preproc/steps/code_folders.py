"""Finding the scripts, plug-ins and model folders of a stored step.

pipeline.json is published with a model, and so holds no path on the machine that trained it. The
work folder around the model keeps those paths in a file of its own.
"""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from preproc.errors import PreprocError
from preproc.files.fingerprint import digest_of_file
from preproc.files.reading.reader import parse_stored
from preproc.steps.context import StepContext

CODE_FOLDERS = ".code-folders.json"
# The environment variable that lets a stored step run with files that have changed.
ACCEPTS_CHANGES = "PREPROC_ACCEPT_CHANGED_SCRIPTS"


def format_folders(folders: Mapping[str, Sequence[Path]], workdir: Path) -> bytes:
    """The content of CODE_FOLDERS, from each step's folders by its label.

    A folder is listed twice: relative, for a moved project, and absolute, for a moved work folder.
    """
    start, table = os.path.realpath(workdir), {}
    for label, paths in folders.items():
        absolute = [*map(os.path.realpath, paths)]
        table[label] = [os.path.relpath(path, start) for path in absolute] + absolute
    return json.dumps(table).encode()


def likely_folders(context: StepContext) -> list[Path]:
    """The folders that may hold the step's code, likeliest first."""
    # Only an earlier release's file, or a recipe that fine-tunes, names a folder to start from.
    named = [context.recipe_folder] if context.recipe_folder.is_absolute() else []
    above = [parent for start in (*named, context.resource_folder) for parent in start.parents]
    recorded = (top / path for top in above for path in _recorded(top / CODE_FOLDERS, context))
    folders = filter(os.path.isdir, [*named, *recorded, Path(), *above])
    return [*dict.fromkeys(Path(os.path.realpath(folder)) for folder in folders)]


def folder_with(
    digests: Mapping[str, str],
    context: StepContext,
    *,
    digest_of: Callable[[Path], str] = digest_of_file,
    shown: str = "",
) -> Path:
    """The likeliest folder in which the files of these names still have these digests.

    If no folder has them all, the message asks for `shown`, which by default is their names.
    """
    # A file outside the project may be for a command's inverse alone, or for another machine.
    needed = [name for name in digests if not name.startswith(("/", "~/"))]
    complete = [
        folder
        for folder in likely_folders(context)
        if all(os.path.isfile(folder / os.path.expanduser(name)) for name in needed)
    ]
    if not complete:
        raise PreprocError(
            f"its files were not found; put {shown or ', '.join(map(repr, needed))} in the current "
            "folder, or in the model or work folder or one above it"
        )

    def changed_file(folder: Path) -> Path | None:
        paths = ((folder / os.path.expanduser(name), digest) for name, digest in digests.items())
        return next(
            (path for path, digest in paths if os.path.isfile(path) and digest_of(path) != digest),
            None,
        )

    for folder in complete:
        if not changed_file(folder):
            return folder
    if os.environ.get(ACCEPTS_CHANGES):
        return complete[0]
    raise PreprocError(
        f"{str(changed_file(complete[0]))!r} has changed since the step was stored, and may give "
        f"other text; put the earlier file back, run the recipe again, or set {ACCEPTS_CHANGES}=1"
    )


def _recorded(path: Path, context: StepContext) -> list[str]:
    """The step's folders in this CODE_FOLDERS file. Empty if it is missing, or someone else's."""
    with suppress(OSError, PreprocError, msgspec.DecodeError):
        # A folder above, such as /tmp, may hold anyone's files.
        if path.stat().st_uid == context.resource_folder.stat().st_uid:
            table = msgspec.json.decode(parse_stored(path, bytes), type=dict[str, list[str]])
            return table.get(context.label, [])
    return []
