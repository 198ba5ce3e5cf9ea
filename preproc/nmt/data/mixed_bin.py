"""A data-bin folder as a run reads it: each corpus in each direction, with its tags."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from preproc.dataset.indexed import IndexedDataset
from preproc.dataset.layout import read_stored_dictionary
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
        """`directions` are the model's. If it is fine-tuned, some may have no data."""
        self.folder, self.mixture = folder, mixture
        prepared = prepared_sides(work_folder_around(folder), kept)
        self.bins = {way: DataBin(folder, way, annotations, prepared) for way in directions}
        # The names of the dictionaries.
        self.names = [*dict.fromkeys(chain(*(data.names.values() for data in self.bins.values())))]

    def keeping(self, files: Iterable[str]) -> "MixedBin":
        """A copy that also reads these files, which a run began with, if no recipe made them."""
        annotations = self.first.annotations
        return MixedBin(
            self.folder, [*self.bins], self.mixture, annotations=annotations, kept=files
        )

    @property
    def first(self) -> DataBin:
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
        return self._extended.get(name) or read_stored_dictionary(self.first.dictionary(name))

    def dictionary_file(self, name: str) -> bytes:
        if name in self._extended:
            return self._extended[name].to_bytes()
        return check_stored(self.first.dictionary(name)).read_bytes()

    @cached_property
    def _extended(self) -> dict[str, Dictionary]:
        """The dictionaries that lack the targets' tags, with those appended, as fairseq does."""
        if len(self.bins) == 1:
            return {}
        stored = {name: read_stored_dictionary(self.first.dictionary(name)) for name in self.names}
        source, target = (stored[name] for name in self.first.languages)
        for data in self.bins.values():
            for name, first, like in zip(
                data.languages, (source, target), self.first.languages, strict=True
            ):
                if stored[name].tokens != first.tokens:
                    raise PreprocError(
                        f"{data.dictionary(name)} has other ids than {data.dictionary(like)}; "
                        "a model's sources share one dictionary, and so do its targets"
                    )
        tagged = with_tags(source, [target_tag(target) for _, target in self.bins])
        alike = (name for name in stored if stored[name].tokens == source.tokens)
        return dict.fromkeys(alike, tagged) if len(tagged) > len(source) else {}

    def read(self, split: str, elsewhere: Prefixes | None = None) -> list[DataPart]:
        """The split's corpora that have lines, from data-bin or from the files `elsewhere`."""
        parts = []
        for direction, data in self.bins.items():
            prefixes = elsewhere.get(direction, {}) if elsewhere else data.prefixes(split)
            if streams := data.read_streams(prefixes):
                parts += [
                    DataPart(split, part, self._corpus(part, streams))
                    for part in self._parts(split, direction, len(streams[TARGET]))
                    if part.lines
                ]
        return parts

    def _listed(self, split: str) -> list[MixturePart]:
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
        names = [target_tag(part.direction.target)] * (len(self.bins) > 1)
        names += filter(None, [part.tag])
        if not names and part.lines == len(streams[TARGET]):
            return corpus_of(streams)
        tags, rows = {SOURCE: self._ids(names)}, slice(part.start, part.start + part.lines)
        sliced = {
            name: SlicedSentences(side, part.start, tags.get(name, ()))
            for name, side in streams.items()
        }
        sizes = [
            streams[name].sizes[rows] + len(sliced[name].tags) for name in part.direction.streams
        ]
        return Corpus(sliced, np.maximum(sizes[0], sizes[-1]))

    def _ids(self, tags: Iterable[str]) -> list[int]:
        try:
            return [self._source_ids[tag] for tag in tags]
        except KeyError as error:
            path = self.first.dictionary(self.first.languages[0])
            raise DamagedFile(path, f"it lacks {error}; `preproc run` makes it again") from None

    @cached_property
    def _source_ids(self) -> dict[str, int]:
        return self.dictionary(self.first.languages[0]).ids
