"""The sentences in a data-bin folder, ours or fairseq's."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from preproc.dataset.indexed import IndexedDataset
from preproc.dataset.layout import data_prefix, dictionary_path, read_stored_dictionary
from preproc.dataset.mixture import Direction
from preproc.dataset.streams import TARGET, TRAINED_AS, annotation_name
from preproc.errors import DamagedFile, PreprocError
from preproc.files.fingerprint import digest_of_file
from preproc.files.reading.reader import check_stored
from preproc.nmt.data.batches import MEASURED, Corpus
from preproc.text.vocabulary.dictionary import Dictionary
from preproc.workdir import MANIFEST, WorkFolder

# The ids that a pass over a .bin file takes at once, to bound its memory.
CHECKED_AT_A_TIME = 1 << 24


def corpus_of(streams: Mapping[str, IndexedDataset]) -> Corpus:
    sizes = [side.sizes for name, side in streams.items() if name in MEASURED]
    return Corpus(streams, np.maximum(sizes[0], sizes[-1]))


def split_of(file_name: str) -> str:
    """`valid1` for `valid1.en-de.de.bin`."""
    return file_name.partition(".")[0]


def work_folder_at(folder: Path) -> WorkFolder | None:
    """The work folder at this path, if it is one."""
    return WorkFolder.load(folder) if (folder / MANIFEST).exists() else None


def work_folder_around(data_bin: Path) -> WorkFolder | None:
    """The work folder whose data-bin this is, if it is one's."""
    work = work_folder_at(data_bin.absolute().parent)
    return work if work and work.data_bin == data_bin.absolute() else None


def prepared_sides(work: WorkFolder | None, kept: Iterable[str] = ()) -> set[str] | None:
    """The stems, such as `train.en-de.de`, of the files that the recipe made and of those `kept`.

    Outside a work folder, the result is None, and all files count.
    """
    if work is None:
        return None
    sides = ((split, name) for split, names in work.manifest.texts.items() for name in names)
    return {Path(work.prefix(*side)).name for side in sides} | {Path(name).stem for name in kept}


@dataclass(frozen=True)
class DataBin:
    """One direction's files in a data-bin folder."""

    folder: Path
    direction: Direction
    # The annotation streams of the target to read too, such as its spans.
    annotations: Sequence[str] = ()
    # In a work folder, the result of `prepared_sides`. Other files there are ignored.
    prepared: Collection[str] | None = None

    @property
    def names(self) -> dict[str, str]:
        """The name of each stream's dictionary, such as `de` for the target."""
        target = self.direction.target
        annotations = {stream: annotation_name(target, stream) for stream in self.annotations}
        return self.direction.streams | annotations

    def dictionary(self, name: str) -> Path:
        """The dictionary's path. fairseq names a language model's just dict.txt."""
        path, nameless = (Path(dictionary_path(self.folder, tag)) for tag in (name, None))
        is_nameless = not self.direction.source and nameless.exists() and not path.exists()
        return nameless if is_nameless else path

    def read_dictionary(self, name: str) -> Dictionary:
        return read_stored_dictionary(self.dictionary(name))

    def prefixes(self, split: str) -> dict[str, str]:
        """Each stream's path without `.bin` and `.idx`. Empty if the split is absent."""
        present = (names for names in self._namings(split) if Path(f"{names[TARGET]}.idx").exists())
        return next(present, {})

    def splits(self, kind: str) -> list[str]:
        """The splits of a kind that have any file: `valid`, `valid1`, `valid2`..."""
        names = (re.match(rf"{kind}([1-9][0-9]*)?(?=\.)", p.name) for p in self.folder.glob("*"))
        return [*filter(self._has_a_file, {name[0] for name in names if name})]

    def read_streams(self, prefixes: Mapping[str, str]) -> dict[str, IndexedDataset]:
        """Each stream's sentences, or an empty dict if the files have no lines."""
        for stream in self.annotations if prefixes else ():
            if not Path(f"{prefixes[stream]}.idx").exists():
                raise PreprocError(
                    f"{prefixes[stream]}.idx is missing, and the model needs it; a recipe with "
                    f"a {stream} step for {self.direction.target} makes it"
                )
        streams = {
            stream: self.read_side(prefixes[stream], self.names[stream]) for stream in prefixes
        }
        if len({*map(len, streams.values())}) > 1:
            counts = (f"{prefixes[name]} has {len(side)} lines" for name, side in streams.items())
            raise PreprocError(f"{', but '.join(counts)}; binarize aligned files")
        return streams if streams and len(streams[TARGET]) else {}

    def with_present_annotations(self, annotations: Iterable[str], split: str) -> "DataBin":
        """A copy that reads as many of the `annotations` as the split has."""
        prefixes = replace(self, annotations=sorted(annotations)).prefixes(split)
        present = [
            stream
            for stream, prefix in prefixes.items()
            if stream not in self.direction.streams and Path(f"{prefix}.idx").exists()
        ]
        return replace(self, annotations=present)

    def plain_annotations(self) -> list[str]:
        """The annotations for which the training split lacks the fuller stream of `TRAINED_AS`."""
        prefixes = self.prefixes("train")
        return [
            stream
            for stream in self.annotations
            if prefixes and not prefixes[stream].endswith(TRAINED_AS[stream])
        ]

    def require(self, split: str) -> Corpus:
        """Read a split, which must be there and have lines."""
        if not (streams := self.read_streams(self.prefixes(split))):
            raise self.no_data_error(split)
        return corpus_of(streams)

    def no_data_error(self, split: str) -> PreprocError:
        """The error for a split that is empty or absent."""
        if prefixes := self.prefixes(split):
            return PreprocError(
                f"{prefixes[TARGET]} has no lines; check the text that it was made of"
            )
        indexes = (path for path in self.folder.glob("*.idx") if self._is_prepared(path.stem))
        present = {re.sub(r"\.[^.]+\.idx$", "", path.name) for path in indexes}
        return PreprocError(
            f"{self.folder} has no {split} data for {self.direction}"
            + (f"; it has {', '.join(sorted(present))}" if present else "")
        )

    def files(self, split: str) -> list[Path]:
        prefixes = self.prefixes(split).values()
        return [Path(f"{prefix}.{end}") for prefix in prefixes for end in ("bin", "idx")]

    def _is_prepared(self, prefix: str) -> bool:
        return self.prepared is None or Path(prefix).name in self.prepared

    def _namings(self, split: str) -> list[dict[str, str]]:
        """The ways in which the split's files may be named, each as a prefix for every stream."""
        source, target = self.direction
        if source:
            # As in fairseq, one folder serves both directions.
            namings = [self._named(split, source, target), self._named(split, target, source)]
        else:
            namings = [
                {TARGET: data_prefix(self.folder, split, name, None, name)}
                for name in (target, None)
            ]
        return [prefixes for prefixes in namings if self._is_prepared(prefixes[TARGET])]

    def _named(self, split: str, first: str | None, second: str | None) -> dict[str, str]:
        """Each stream's prefix among the files SPLIT.FIRST-SECOND.*."""
        prefix = partial(data_prefix, self.folder, split, first, second)
        prefixes = {stream: prefix(name) for stream, name in self.names.items()}
        for stream in self.annotations if split.startswith("train") else ():
            fuller = prefix(annotation_name(self.direction.target, TRAINED_AS[stream]))
            if Path(f"{fuller}.idx").exists() and self._is_prepared(fuller):
                prefixes[stream] = fuller
        return prefixes

    def _has_a_file(self, split: str) -> bool:
        prefixes = chain(*(naming.values() for naming in self._namings(split)))
        return any(
            Path(f"{prefix}.{end}").exists() for prefix in prefixes for end in ("bin", "idx")
        )

    def read_side(self, prefix: str, name: str) -> IndexedDataset:
        """Open one stream's files, and check their ids against the dictionary of this name."""
        dictionary = self.read_dictionary(name)
        side = IndexedDataset(prefix, dictionary.read_as)
        end = dictionary.stored_id(dictionary.special_ids.eos)
        if (side.sizes == 0).any() or (side.tokens[side.offsets + side.sizes - 1] != end).any():
            raise DamagedFile(f"{prefix}.bin", "some lines do not end in </s>; binarize it again")
        for start in range(0, len(side.tokens), CHECKED_AT_A_TIME):
            tokens = side.tokens[start : start + CHECKED_AT_A_TIME]
            if tokens.min() < 0 or tokens.max() >= len(dictionary):
                raise PreprocError(
                    f"{prefix}.bin has ids that {self.dictionary(name)} lacks; "
                    "one is damaged, or they do not belong together"
                )
        return side


def digests_of(bins: Collection[DataBin], splits: Iterable[str]) -> dict[str, str]:
    """By name, the digest of each dictionary and each file of the splits that is there."""
    files = [path for split in splits for data in bins for path in data.files(split)]
    files += [data.dictionary(name) for data in bins for name in data.names.values()]
    present = (path for path in dict.fromkeys(files) if check_stored(path).exists())
    return {path.name: digest_of_file(path) for path in present}
