"""A model folder without its weights, which is all that can be read without torch."""

import os
from pathlib import Path

from preproc.dataset.layout import dictionary_path, read_stored_dictionary
from preproc.dataset.mixture import Direction, listed
from preproc.errors import PreprocError
from preproc.messages import warn
from preproc.nmt.store import WEIGHTS
from preproc.nmt.store.description import ModelDescription
from preproc.steps import pipeline
from preproc.text.languages import closest_name
from preproc.text.vocabulary.dictionary import Dictionary
from preproc.text.vocabulary.tags import as_tag


def is_trained_in(folder: Path, workdir: Path) -> bool:
    """Whether training in `workdir` would write this model folder."""
    return os.path.realpath(folder) == os.path.realpath(workdir / "model")


class StoredModel:
    """A model's description and steps, and the meaning of --from, --to and --tag for it."""

    def __init__(self, folder: Path, *, trust_code: bool = False) -> None:
        self.folder, self.description = folder, ModelDescription.read(folder)
        self.description.check_files(folder)
        self._trained = self.description.directions
        # None if the model was trained on a bare data-bin folder.
        self.pipeline: pipeline.Pipeline | None = None
        if self.description.preprocessed:
            self.pipeline = pipeline.Pipeline.load(folder / pipeline.FOLDER)
            self.pipeline.trusted = trust_code

    def dictionary(self, name: str) -> Dictionary:
        return read_stored_dictionary(dictionary_path(self.folder, name))

    def check_has_weights(self) -> None:
        if not (self.folder / WEIGHTS).exists():
            raise PreprocError(
                f"{self.folder} has no {WEIGHTS}; run `preproc train` until it saves"
            )

    def choose_directions(self, source: str | None, target: str | None) -> list[Direction]:
        """The trained directions between these languages, where None stands for any.

        A zero-shot direction, from a known source to a known target, is returned with a warning.
        """
        source, target = (self._language(name) if name else None for name in (source, target))
        if matching := [
            direction
            for direction in self._trained
            if source in (None, direction.source) and target in (None, direction.target)
        ]:
            return matching
        sources, targets = zip(*self._trained, strict=True)
        if source not in sources or target not in targets or source == target:
            ends = " ".join(
                f"{word} {name}" for word, name in (("from", source), ("into", target)) if name
            )
            raise PreprocError(
                f"{self.folder} does not translate {ends}; it has {listed(self._trained)}"
            )
        warn(
            f"{self.folder} was not trained on {source}-{target}, so expect little; "
            f"it has {listed(self._trained)}"
        )
        return [Direction(source, str(target))]

    def choose_direction(self, source: str | None, target: str | None) -> Direction:
        """The one direction between these languages. It is an error if several fit."""
        first, *others = self.choose_directions(source, target)
        if others:
            ends = zip(("--from", "--to"), zip(first, *others, strict=True), strict=True)
            flags = (flag for flag, languages in ends if len({*languages}) > 1)
            raise PreprocError(
                f"name the direction with {' and '.join(flags)} (in Python, source_lang and "
                f"target_lang); {self.folder} has {listed(self._trained)}"
            )
        return first

    def choose_tag(self, name: str | None, direction: Direction) -> str | None:
        """The corpus tag that `name` means, such as <bt> for bt, or None for no name.

        Warns if the model was never trained on this direction with that tag, or without one.
        """
        known = self.description.corpus_tags
        try:
            tag = as_tag(name) if name else None
        except ValueError:
            tag = name
        if tag is not None and tag not in known:
            others = f"it has {', '.join(known)}" if known else "its corpora had none"
            raise PreprocError(f"{self.folder} has no tag {name!r:.80}; {others}")
        if tag not in (seen := self._trained.get(direction, [tag])):
            way = f"with the tag {tag}" if tag else "without a tag"
            others = " or ".join(other or "none" for other in seen)
            warn(f"{self.folder} never saw {direction} {way}; for --tag it knows {others}")
        return tag

    def _language(self, name: str) -> str:
        """The model's name for the language that the user means, such as en for en-GB."""
        if not (language := closest_name(name, self.description.languages)):
            raise PreprocError(
                f"{self.folder} does not know the language {name!r:.80}; "
                f"it has {listed(self._trained)}"
            )
        return language
