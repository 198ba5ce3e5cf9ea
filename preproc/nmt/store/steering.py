"""Which of a model's directions and tags a user means. Nothing here needs torch."""

from pathlib import Path

from preproc.dataset.mixture import Direction, listed
from preproc.errors import PreprocError
from preproc.messages import warn
from preproc.nmt.store.description import ModelDescription
from preproc.text.languages import closest_name
from preproc.text.vocabulary.tags import as_tag


class Steering:
    def __init__(self, description: ModelDescription, folder: Path) -> None:
        self._description, self._folder = description, folder
        self._trained = description.directions

    def directions(self, source: str | None, target: str | None) -> list[Direction]:
        """The trained ones that have these ends, or an untrained one that the model can try."""
        source, target = (self._language(name) if name else None for name in (source, target))
        if found := [
            it
            for it in self._trained
            if source in (None, it.source) and target in (None, it.target)
        ]:
            return found
        sources, targets = zip(*self._trained, strict=True)
        if source not in sources or target not in targets or source == target:
            ends = " ".join(
                [*[f"from {source}"] * bool(source), *[f"into {target}"] * bool(target)]
            )
            raise PreprocError(f"{self._folder} does not translate {ends}; {self._has}")
        warn(f"{self._folder} was not trained on {source}-{target}, so expect little; {self._has}")
        return [Direction(source, str(target))]

    def direction(self, source: str | None, target: str | None) -> Direction:
        first, *others = self.directions(source, target)
        if others:
            flags = ["--from"] * any(it.source != first.source for it in others)
            flags += ["--to"] * any(it.target != first.target for it in others)
            raise PreprocError(
                f"name the direction with {' and '.join(flags)} (in Python, source_lang and "
                f"target_lang); {self._folder} has {listed(self._trained)}"
            )
        return first

    def tag(self, name: str | None, direction: Direction) -> str | None:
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
            others = " or ".join(it or "none" for it in seen)
            warn(f"{self._folder} never saw {direction} {way}; for --tag it knows {others}")
        return tag

    def _language(self, name: str) -> str:
        if not (found := closest_name(name, self._description.languages)):
            raise PreprocError(
                f"{self._folder} does not know the language {name!r:.80}; {self._has}"
            )
        return found

    @property
    def _has(self) -> str:
        return f"it has {listed(self._trained)}"
