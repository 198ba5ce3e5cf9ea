"""Keeping wildcards off what preproc has stored: work folders, models, exports and probes."""

import os
from functools import cache
from pathlib import Path

from preproc.corpus.globs import has_wildcard
from preproc.files.folder import EXPORT, MODEL, PROBE, WORK, Folder


class Results:
    """Tells the stored files among those that one pattern finds in `folder`.

    What another work folder has in final/, say, is a source for a pattern that spells `final` out.
    Of `workdir`, the recipe's work folder, only the downloads are.
    """

    def __init__(self, folder: Path, pattern: str, workdir: Path | None) -> None:
        self._spelled = {*Path(pattern).parts}
        # The folder in which the search begins.
        self._start = Path(os.path.abspath(folder / pattern))
        while has_wildcard(os.path.relpath(self._start, folder)):
            self._start = self._start.parent
        # By where they really are, as text/ may be a link to a folder beside the sources.
        self._rewritten = {
            (os.path.realpath(path.parent), path.name)
            for path in (Folder(workdir, WORK).files() if workdir else ())
            if path.parent.name != "download"
        }
        self._files = cache(lambda root, kind: Folder(root, kind).files())
        self._names = cache(self._names_in)

    def __contains__(self, path: Path) -> bool:
        names = self._names(path.parent)
        return names is None or path.name in names

    def _names_in(self, parent: Path) -> set[str] | None:
        """None stands for all, as in a model's folder that the search came across."""
        real, parent = os.path.realpath(parent), Path(os.path.abspath(parent))
        stored: set[Path] = set()
        for root in parent, *parent.parents:
            whole = self._files(root, MODEL) | self._files(root, EXPORT)
            if whole and not self._start.is_relative_to(root):
                return None
            stored |= whole | self._files(root, PROBE)
            work, subfolder = self._files(root, WORK), parent.relative_to(root).parts[:1]
            if not subfolder:
                stored |= {path for path in work if path.name not in self._spelled}
            elif work and not self._is_named(root / subfolder[0]):
                if subfolder == ("wandb",):
                    return None
                stored |= work
        names = {path.name for path in stored if path.parent == parent}
        return names | {name for folder, name in self._rewritten if folder == real}

    def _is_named(self, subfolder: Path) -> bool:
        return subfolder.name in self._spelled or self._start.is_relative_to(subfolder)
