"""A data-bin folder as a run reads it: each corpus in each direction, with its tags."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from preproc.dataset.indexed import IndexedDataset
from preproc.dataset.mixture import Direction, Mixture, MixturePart
from preproc.dataset.streams import SOURCE, TARGET
from preproc.errors import DamagedFile, PreprocError
from preproc.files.fingerprint import digest_of
from preproc.files.reading.reader import check_stored
from preproc.nmt.data.batches import Corpus, SlicedSentences
from preproc.nmt.data.data_bin import (
    DataBin,
    corpus_of,
    digests_of,
    prepared_sides,
    work_folder_around,
)
from preproc.text.vocabulary.dictionary import Dictionary
from preproc.text.vocabulary.tags import target_tag, with_tags
from preproc.workdir import MANIFEST

# By direction and stream, the files to read in place of data-bin's, as after subword sampling.
Prefixes = Mapping[Direction, Mapping[str, str]]


class DataPart(NamedTuple):
    """One corpus of a split, in one direction."""

    split: str
    part: MixturePart
    corpus: Corpus


class MixedBin:
    """A `DataBin` for each direction. `mixture` says which lines belong to which corpus.

    Without a mixture, each split of each direction is one corpus.
    """

    def __init__(
        self,
        folder: Path,
        directions: Sequence[Direction],
        mixture: Mixture | None = None,
        *,
        annotations: Sequence[str] = (),
        kept: Iterable[str] = (),
    ) -> None:
        """`directions` are the model's. If it is fine-tuned, some may have no data.

        In a work folder, only the recipe's files are read, and the files that `kept` names.
        """
        self.folder, self.mixture = folder, mixture
        prepared = prepared_sides(work_folder_around(folder), kept)
        self.bins = {
            direction: DataBin(folder, direction, annotations, prepared) for direction in directions
        }
        # The names of the dictionaries.
        self.names = [*dict.fromkeys(chain(*(data.names.values() for data in self.bins.values())))]

    def keeping(self, files: Iterable[str]) -> "MixedBin":
        """A copy that also reads the files that a run began with, even if no recipe made them."""
        return MixedBin(
            self.folder, [*self.bins], self.mixture, annotations=self.first.annotations, kept=files
        )

    @property
    def first(self) -> DataBin:
        """The first direction's files. Any direction finds any language's dictionary."""
        return next(iter(self.bins.values()))

    @property
    def is_mixture(self) -> bool:
        return self.mixture is not None or len(self.bins) > 1

    def splits(self, kind: str) -> list[str]:
        """The splits of a kind, in order: `valid`, `valid1`, `valid2`..."""
        splits = {split for data in self.bins.values() for split in data.splits(kind)}
        return sorted(splits, key=lambda name: (len(name), name))

    def has(self, split: str) -> bool:
        return any(data.prefixes(split) for data in self.bins.values())

    def files(self, split: str) -> list[Path]:
        return [*dict.fromkeys(path for data in self.bins.values() for path in data.files(split))]

    def digests(self, splits: Sequence[str]) -> dict[str, str]:
        """By name, the digests of all that must be unchanged for a run to resume."""
        digests = digests_of(self.bins.values(), splits)
        for name, tagged in self._extended.items():
            digests[self.first.dictionary(name).name] = sha256(tagged.to_bytes()).hexdigest()
        parts = (part for split in splits for part in self._listed(split) if part.tag)
        if tags := [(str(part.direction), part.start, part.lines, part.tag) for part in parts]:
            digests["tags"] = digest_of(tags)
        return {"direction": ",".join(map(str, self.bins))} | digests

    def dictionary(self, name: str) -> Dictionary:
        """The dictionary as the model has it, with the targets' tags."""
        return self._extended.get(name) or self._stored[name]

    def dictionary_file(self, name: str) -> bytes:
        if name in self._extended:
            return self._extended[name].to_bytes()
        return check_stored(self.first.dictionary(name)).read_bytes()

    @cached_property
    def _stored(self) -> dict[str, Dictionary]:
        return {name: self.first.read_dictionary(name) for name in self.names}

    @cached_property
    def _extended(self) -> dict[str, Dictionary]:
        """The dictionaries that lack the targets' tags, with those appended, as fairseq does."""
        if len(self.bins) == 1:
            return {}
        stored, first = self._stored, self.first.names
        for data in self.bins.values():
            for stream, name in data.direction.streams.items():
                if stored[name].tokens != stored[first[stream]].tokens:
                    raise PreprocError(
                        f"{data.dictionary(name)} has other ids than "
                        f"{data.dictionary(first[stream])}; a model's sources share one "
                        "dictionary, and so do its targets"
                    )
        source = stored[first[SOURCE]]
        tagged = with_tags(source, [target_tag(target) for _, target in self.bins])
        alike = (name for name in stored if stored[name].tokens == source.tokens)
        return dict.fromkeys(alike, tagged) if len(tagged) > len(source) else {}

    def read(self, split: str, resampled: Prefixes | None = None) -> list[DataPart]:
        """The split's corpora that have lines, from the `resampled` files or else from data-bin."""
        parts = []
        for direction, data in self.bins.items():
            prefixes = resampled.get(direction, {}) if resampled else data.prefixes(split)
            if streams := data.read_streams(prefixes):
                parts += [
                    DataPart(split, part, self._corpus(part, streams))
                    for part in self._parts(split, direction, len(streams[TARGET]))
                    if part.lines
                ]
        return parts

    def _listed(self, split: str) -> list[MixturePart]:
        """The split's corpora in all directions, as the mixture lists them."""
        return self.mixture.parts.get(split, []) if self.mixture else []

    def _parts(self, split: str, direction: Direction, lines: int) -> Iterator[MixturePart]:
        """A split's corpora in one direction. A file that the mixture omits is one corpus."""
        listed = self._listed(split)
        parts = [part for part in listed if part.direction == direction]
        if not parts and (not listed or len(self.bins) == 1):
            yield MixturePart(direction=direction, corpus=split, start=0, lines=lines)
        for part in parts:
            if part.start + part.lines > lines:
                problem = (
                    f"{part.corpus} has more lines than data-bin; `preproc run` makes it again"
                )
                raise DamagedFile(self.folder.parent / MANIFEST, problem)
            yield part

    def _corpus(self, part: MixturePart, streams: dict[str, IndexedDataset]) -> Corpus:
        """The part's lines among the direction's `streams`, with its tags before each source."""
        language_tag = target_tag(part.direction.target) if len(self.bins) > 1 else None
        tags = [*map(self._tag_id, filter(None, [language_tag, part.tag]))]
        if not tags and part.lines == len(streams[TARGET]):
            return corpus_of(streams)
        sliced = {
            name: SlicedSentences(side, part.start, tags if name == SOURCE else ())
            for name, side in streams.items()
        }
        rows = slice(part.start, part.start + part.lines)
        sizes = [
            streams[name].sizes[rows] + len(sliced[name].tags) for name in part.direction.streams
        ]
        return Corpus(sliced, np.maximum(sizes[0], sizes[-1]))

    def _tag_id(self, tag: str) -> int:
        ids = self.dictionary(source := self.names[0]).ids
        if tag not in ids:
            problem = f"it lacks {tag!r}; `preproc run` makes it again"
            raise DamagedFile(self.first.dictionary(source), problem)
        return ids[tag]
