"""The sentences in a data-bin folder, ours or fairseq's."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from preproc.dataset.indexed import IndexedDataset
from preproc.dataset.layout import data_prefix, dictionary_path, read_stored_dictionary
from preproc.errors import DamagedFile, PreprocError
from preproc.files.confined import check_stored
from preproc.files.fingerprint import digest_of_file
from preproc.nmt.data.batches import Corpus
from preproc.text.vocabulary.dictionary import EOS
from preproc.workdir import MANIFEST, WorkFolder

CHECKED_AT_A_TIME = 1 << 24


def corpus_of(sides: list[IndexedDataset]) -> Corpus:
    sizes = np.maximum(sides[0].sizes, sides[-1].sizes)
    return Corpus(sides[0] if len(sides) > 1 else None, sides[-1], sizes)


def split_of(file_name: str) -> str:
    return file_name.partition(".")[0]


def work_folder_at(folder: Path) -> WorkFolder | None:
    """The work folder at this path, if it is one."""
    return WorkFolder.load(folder) if (folder / MANIFEST).exists() else None


@dataclass(frozen=True)
class DataBin:
    folder: Path
    # A language model has no source.
    source: str | None
    target: str

    def dictionary(self, name: str) -> Path:
        path, nameless = (Path(dictionary_path(self.folder, tag)) for tag in (name, None))
        return nameless if self.source is None and nameless.exists() and not path.exists() else path

    @property
    def names(self) -> list[str]:
        return [self.target] if self.source is None else [self.source, self.target]

    def prefixes(self, split: str) -> list[str]:
        """The prefix of each side's files, or none if the split is absent."""
        found = (each for each in self._namings(split) if Path(f"{each[-1]}.idx").exists())
        return next(found, [])

    def splits(self, kind: str) -> list[str]:
        """Those of `valid`, `valid1`, `valid2`... that have any file there, in their order."""
        names = (re.match(rf"{kind}([1-9][0-9]*)?(?=\.)", p.name) for p in self.folder.glob("*"))
        found = sorted({name[0] for name in names if name}, key=lambda name: (len(name), name))
        return [split for split in found if self._has_a_file(split)]

    def read(self, split: str) -> Corpus | None:
        return corpus_of(sides) if (sides := self.read_sides(self.prefixes(split))) else None

    def read_sides(self, prefixes: Sequence[str]) -> list[IndexedDataset]:
        """None, if they have no lines."""
        sides = [self.read_side(*pair) for pair in zip(prefixes, self.names, strict=False)]
        if len({len(side) for side in sides}) > 1:
            counts = (f"{p} has {len(side)} lines" for p, side in zip(prefixes, sides, strict=True))
            raise PreprocError(f"{', but '.join(counts)}; binarize aligned files")
        return sides if sides and len(sides[0]) else []

    def require(self, split: str) -> Corpus:
        if (corpus := self.read(split)) is None:
            raise self.lacks(split)
        return corpus

    def lacks(self, split: str) -> PreprocError:
        if prefixes := self.prefixes(split):
            return PreprocError(f"{prefixes[-1]} has no lines; check the text that it was made of")
        found = {re.sub(r"\.[^.]+\.idx$", "", path.name) for path in self.folder.glob("*.idx")}
        return PreprocError(
            f"{self.folder} has no {split} data for {'-'.join(self.names)}"
            + (f"; it has {', '.join(sorted(found))}" if found else "")
        )

    def files(self, split: str) -> list[Path]:
        return [
            Path(f"{prefix}.{end}") for prefix in self.prefixes(split) for end in ("bin", "idx")
        ]

    def digests(self, splits: Iterable[str]) -> dict[str, str]:
        """The digest of each dictionary and each file of the splits that is there, by name."""
        paths = [*chain(*map(self.files, splits)), *map(self.dictionary, self.names)]
        found = {path.name: digest_of_file(path) for path in paths if check_stored(path).exists()}
        return {"direction": "-".join(self.names)} | found

    def _namings(self, split: str) -> list[list[str]]:
        pairs: list[tuple[str | None, str | None, Sequence[str | None]]]
        if self.source is None:
            pairs = [(self.target, None, [self.target]), (None, None, [None])]
        else:
            # As in fairseq, one folder serves both directions.
            pairs = [(self.source, self.target, self.names), (self.target, self.source, self.names)]
        return [
            [data_prefix(self.folder, split, first, second, side) for side in sides]
            for first, second, sides in pairs
        ]

    def _has_a_file(self, split: str) -> bool:
        prefixes = chain(*self._namings(split))
        return any(
            Path(f"{prefix}.{end}").exists() for prefix in prefixes for end in ("bin", "idx")
        )

    def read_side(self, prefix: str, name: str) -> IndexedDataset:
        dictionary = read_stored_dictionary(self.dictionary(name))
        side, known = IndexedDataset(prefix, dictionary.read_as), len(dictionary)
        end = dictionary.stored_id(EOS)
        if (side.sizes == 0).any() or (side.tokens[side.offsets + side.sizes - 1] != end).any():
            raise DamagedFile(f"{prefix}.bin", "some lines do not end in </s>; binarize it again")
        for start in range(0, len(side.tokens), CHECKED_AT_A_TIME):
            tokens = side.tokens[start : start + CHECKED_AT_A_TIME]
            if tokens.min() < 0 or tokens.max() >= known:
                raise PreprocError(
                    f"{prefix}.bin has ids that {self.dictionary(name)} lacks; "
                    "one is damaged, or they do not belong together"
                )
        return side
