"""The options of BPE's segmenter, which both engines take."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from preproc.errors import PreprocError
from preproc.text.bpe.codes import Codes
from preproc.text.bpe.glossaries import Glossaries

SEPARATOR = "@@"
# In subword-nmt, a word that ends in the separator is joined to the next one on undoing.
Dialect = Literal["lossless", "subword-nmt"]


@dataclass(frozen=True)
class SegmenterOptions:
    codes: Codes
    separator: str = SEPARATOR
    # If it is not empty, a merge is undone when its result is not among these subwords.
    vocabulary: tuple[bytes, ...] = ()
    glossaries: tuple[str, ...] = ()
    dropout: float = 0.0
    seed: int = 1
    epoch: int = 0
    dialect: Dialect = "lossless"
    # Whether to split, down to letters, any subword that is still not in `vocabulary` once merges
    # are undone. That includes a glossary's terms.
    only_known: bool = False

    def __post_init__(self) -> None:
        check_separator(self.separator)
        if not 0 <= self.dropout <= 1:
            raise PreprocError(f"dropout is a probability from 0 to 1, not {self.dropout}")
        if self.glossaries:
            Glossaries(self.glossaries)

    @property
    def ambiguous_ending(self) -> str:
        """What a word's last subword must not end in. Empty if it may end in anything."""
        return self.separator if self.dialect == "lossless" else ""


def letters_of(subwords: Iterable[bytes]) -> list[str]:
    """Each letter of the subwords in both forms: within a word, and at its end."""
    separator = SEPARATOR.encode()
    letters = {*b"".join([part.removesuffix(separator) for part in subwords]).decode()} - {"\r"}
    return [letter + ending for letter in sorted(letters) for ending in (SEPARATOR, "")]


def check_separator(separator: str) -> None:
    if re.search("[\n\r\ud800-\udfff]", separator):
        raise PreprocError("the separator cannot hold a line end or invalid UTF-8")
