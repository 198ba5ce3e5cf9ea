"""The content of an export's profile.json: the model's `Profile`, and how to steer the model."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..profile import Profile
from . import InputError

FILE_NAME = "profile.json"

# Some or all fields of a `Profile`.
Fields = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class ExportDescription:
    # The profile in the first direction, and what differs for each language and for subwords.
    profile: Fields
    sources: Mapping[str, Fields]
    targets: Mapping[str, Fields]
    for_subwords: Fields
    # The trained pairs of a source and a target.
    directions: Sequence[Sequence[str]]
    # A source begins with the tag of its target, if any, and then with that of a corpus, if wanted.
    target_tags: Mapping[str, str]
    corpus_tags: Sequence[str]
    # Whether the export's own files turn raw text into subwords.
    takes_raw_text: bool
    # The character that SentencePiece is shown for each protected match, and the character's
    # pieces. It is empty if nothing is protected, or if preproc runs the steps.
    shield: str
    shield_pieces: str
    # The white space that the model's steps squeeze, even if those steps were left out.
    squeezed: str
    # What separates subwords. None stands for any white space.
    separator: str | None
    # The tokens that are unknown words where a text has them, such as </s>.
    reserved: Sequence[str]
    unknown: str
    # The most subwords that the library reads or writes.
    positions: int
    default_beam: int
    # By kind of structured file, an expression that matches its first bytes.
    signatures: Mapping[str, str]

    @classmethod
    def load(cls, folder: Path) -> "ExportDescription":
        return cls(**json.loads((folder / FILE_NAME).read_bytes()))

    def profile_for(self, source: str, target: str, *, raw: bool) -> Profile:
        fields = {**self.profile, **self.sources[source], **self.targets[target]}
        return Profile(**fields if raw else {**fields, **self.for_subwords})

    def choose(self, source: str | None, target: str | None) -> tuple[list[str], str]:
        """The sources that may be meant, and the target. None stands for any language."""
        if source is not None:
            source = _one_of(self.sources, source, "--from")
        if target is None:
            trained = {to: None for start, to in self.directions if source in (None, start)}
            target = next(iter(trained)) if len(trained) == 1 else ""
        target = _one_of(self.targets, target, "--to")
        sources = [start for start, to in self.directions if to == target]
        return [source] if source else sources, target

    def tags_for(self, target: str, tag: str | None) -> list[str]:
        tags = [known for known in self.corpus_tags if known in (tag, f"<{tag}>")]
        if tag is not None and not tags:
            raise InputError(f"--tag must be one of {', '.join(self.corpus_tags) or 'none'}")
        return [self.target_tags[target], *tags] if target in self.target_tags else tags


def _one_of(languages: Iterable[str], wanted: str, flag: str) -> str:
    for language in languages:
        if language.lower() == wanted.lower():
            return language
    raise InputError(f"{flag} must be one of {', '.join(languages)}")
