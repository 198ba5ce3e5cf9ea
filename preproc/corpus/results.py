"""Keeping wildcards off what preproc has stored: work folders, models, exports and probes."""

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path

from preproc.corpus.globs import has_wildcard
from preproc.files.folder import EXPORT, MODEL, PROBE, WORK, Folder


class StoredFiles:
    """Knows which of the files under `folder` preproc has stored.

    Another work folder's final/, say, counts as a source only for a pattern that spells out
    `final`. In `workdir`, the recipe's own work folder, only the downloads are sources.
    """

    def __init__(self, folder: Path, workdir: Path | None) -> None:
        self._folder = folder
        self._files = cache(lambda root, kind: Folder(root, kind).files())
        # The work folder's files by their real folder, as text/ may be a link to elsewhere.
        self._rewritten: dict[str, set[str]] = defaultdict(set)
        real = cache(os.path.realpath)
        for path in self._files(workdir, WORK) if workdir else ():
            if workdir and not path.is_relative_to(workdir / "download"):
                self._rewritten[real(path.parent)].add(path.name)

    def exclude(self, names: Iterable[str], pattern: str) -> list[str]:
        """The names that the pattern has found, without the stored files."""
        # The folder in which the search begins.
        start = Path(os.path.abspath(self._folder / pattern))
        while has_wildcard(os.path.relpath(start, self._folder)):
            start = start.parent
        stored_in = cache(partial(self._stored_in, start=start, spelled={*Path(pattern).parts}))
        return [
            name
            for name in names
            if (stored := stored_in(os.path.dirname(name))) is not None
            and os.path.basename(name) not in stored
        ]

    def _stored_in(self, subfolder: str, *, start: Path, spelled: set[str]) -> set[str] | None:
        """The stored files' names in a subfolder, or None if all of it is to be skipped."""
        parent = Path(os.path.abspath(self._folder / subfolder))
        stored: set[Path] = set()
        for root in parent, *parent.parents:
            whole = self._files(root, MODEL) | self._files(root, EXPORT)
            if whole and not start.is_relative_to(root):
                return None
            stored |= whole | self._files(root, PROBE)
            if not (work := self._files(root, WORK)):
                continue
            if root == parent:
                stored |= {path for path in work if path.name not in spelled}
                continue
            entry = parent.relative_to(root).parts[0]
            if entry not in spelled and not start.is_relative_to(root / entry):
                if entry == "wandb":
                    return None
                stored |= work
        names = {path.name for path in stored if path.parent == parent}
        return names | self._rewritten[os.path.realpath(parent)]
