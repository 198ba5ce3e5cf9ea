"""Which of a model's directions and tags a user means. Nothing here needs torch."""

from pathlib import Path

from preproc.dataset.mixture import Direction, listed
from preproc.errors import PreprocError
from preproc.messages import warn
from preproc.nmt.store.description import ModelDescription
from preproc.text.languages import closest_name
from preproc.text.vocabulary.tags import as_tag


class Steering:
    """Resolves --from, --to and --tag against what a model was trained on."""

    def __init__(self, description: ModelDescription, folder: Path) -> None:
        self._description, self._folder = description, folder
        self._trained = description.directions

    def directions(self, source: str | None, target: str | None) -> list[Direction]:
        """The trained directions between these languages, where None stands for any.

        An untrained direction between a known source and a known target is given with a warning.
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
            raise PreprocError(f"{self._folder} does not translate {ends}; {self._known}")
        warn(
            f"{self._folder} was not trained on {source}-{target}, so expect little; {self._known}"
        )
        return [Direction(source, str(target))]

    def direction(self, source: str | None, target: str | None) -> Direction:
        """The one direction between these languages. It is an error if several fit."""
        first, *others = self.directions(source, target)
        if others:
            flags = ["--from"] * any(other.source != first.source for other in others)
            flags += ["--to"] * any(other.target != first.target for other in others)
            raise PreprocError(
                f"name the direction with {' and '.join(flags)} (in Python, source_lang and "
                f"target_lang); {self._folder} has {listed(self._trained)}"
            )
        return first

    def tag(self, name: str | None, direction: Direction) -> str | None:
        """The corpus tag that `name` means, such as <bt> for bt. Warns of an unseen use."""
        known = self._description.corpus_tags
        try:
            tag = as_tag(name) if name else None
        except ValueError:
            tag = name
        if tag is not None and tag not in known:
            others = f"it has {', '.join(known)}" if known else "its corpora had none"
            raise PreprocError(f"{self._folder} has no tag {name!r:.80}; {others}")
        if tag not in (seen := self._trained.get(direction, [tag])):
            way = f"with the tag {tag}" if tag else "without a tag"
            others = " or ".join(known or "none" for known in seen)
            warn(f"{self._folder} never saw {direction} {way}; for --tag it knows {others}")
        return tag

    def _language(self, name: str) -> str:
        if not (language := closest_name(name, self._description.languages)):
            raise PreprocError(
                f"{self._folder} does not know the language {name!r:.80}; {self._known}"
            )
        return language

    @property
    def _known(self) -> str:
        return f"it has {listed(self._trained)}"
