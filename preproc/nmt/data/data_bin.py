"""The sentences in a data-bin folder, ours or fairseq's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from preproc.dataset.indexed import IndexedDataset
from preproc.dataset.layout import data_prefix, dictionary_path, read_dictionary
from preproc.errors import PreprocError
from preproc.files.fingerprint import digest_of_file
from preproc.nmt.data.batches import Corpus
from preproc.text.vocabulary.dictionary import EOS
from preproc.workdir import MANIFEST, WorkFolder

CHECKED_AT_A_TIME = 1 << 24


def corpus_of(sides: list[IndexedDataset]) -> Corpus:
    sizes = np.maximum(sides[0].sizes, sides[-1].sizes)
    return Corpus(sides[0] if len(sides) > 1 else None, sides[-1], sizes)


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
        pairs: list[tuple[str | None, str | None, Sequence[str | None]]]
        if self.source is None:
            pairs = [(self.target, None, [self.target]), (None, None, [None])]
        else:
            # As in fairseq, one folder serves both directions.
            pairs = [(self.source, self.target, self.names), (self.target, self.source, self.names)]
        for first, second, sides in pairs:
            prefixes = [data_prefix(self.folder, split, first, second, side) for side in sides]
            if Path(f"{prefixes[-1]}.idx").exists():
                return prefixes
        return []

    def read(self, split: str) -> Corpus | None:
        prefixes = self.prefixes(split)
        sides = [self._read_side(*pair) for pair in zip(prefixes, self.names, strict=False)]
        if len({len(side) for side in sides}) > 1:
            counts = (f"{p} has {len(side)} lines" for p, side in zip(prefixes, sides, strict=True))
            raise PreprocError(f"{', but '.join(counts)}; binarize aligned files")
        return corpus_of(sides) if sides and len(sides[0]) else None

    def require(self, split: str) -> Corpus:
        if (corpus := self.read(split)) is not None:
            return corpus
        found = {re.sub(r"\.[^.]+\.idx$", "", path.name) for path in self.folder.glob("*.idx")}
        raise PreprocError(
            f"{self.folder} has no {split} data for {'-'.join(self.names)}"
            + (f"; it has {', '.join(sorted(found))}" if found else "")
        )

    def digests(self) -> dict[str, str]:
        """The digest of each file that training reads, by name."""
        prefixes = self.prefixes("train") + self.prefixes("valid")
        paths = [Path(f"{prefix}.{suffix}") for prefix in prefixes for suffix in ("bin", "idx")]
        paths += map(self.dictionary, self.names)
        direction = {"direction": "-".join(self.names)}
        return direction | {path.name: digest_of_file(path) for path in paths}

    def _read_side(self, prefix: str, name: str) -> IndexedDataset:
        side, known = IndexedDataset(prefix), len(read_dictionary(self.dictionary(name)))
        if (side.sizes == 0).any() or (side.tokens[side.offsets + side.sizes - 1] != EOS).any():
            raise PreprocError(f"{prefix}.bin has lines that do not end in </s>; binarize it again")
        for start in range(0, len(side.tokens), CHECKED_AT_A_TIME):
            tokens = side.tokens[start : start + CHECKED_AT_A_TIME]
            if tokens.min() < 0 or tokens.max() >= known:
                raise PreprocError(
                    f"{prefix}.bin has ids that {self.dictionary(name)} lacks; "
                    "they do not belong together"
                )
        return side
