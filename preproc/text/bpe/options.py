"""The options of BPE's segmenter, which both engines take."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from preproc.errors import PreprocError
from preproc.text.bpe.codes import Codes
from preproc.text.bpe.glossaries import Glossaries

SEPARATOR = "@@"
# In "subword-nmt", a word that ends in the separator gets joined to the next one on undoing.
Dialect = Literal["lossless", "subword-nmt"]


@dataclass(frozen=True)
class SegmenterOptions:
    codes: Codes
    separator: str = SEPARATOR
    # The allowed subwords: a merge that gives any other is undone. Empty allows all.
    vocabulary: tuple[bytes, ...] = ()
    # Regular expressions whose matches stay in one piece.
    glossaries: tuple[str, ...] = ()
    # The probability of skipping a merge. The draws depend on `seed`, `epoch` and the line.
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
            Glossaries(self.glossaries)  # to check the patterns

    @property
    def ambiguous_ending(self) -> str:
        """What a word's last subword must not end in. Empty if it may end in anything."""
        return self.separator if self.dialect == "lossless" else ""


def letters_of(subwords: Iterable[bytes]) -> list[str]:
    """The letters of the subwords, each in both its forms: `a@@` and `a`."""
    separator = SEPARATOR.encode()
    letters = {*b"".join([part.removesuffix(separator) for part in subwords]).decode()} - {"\r"}
    return [letter + ending for letter in sorted(letters) for ending in (SEPARATOR, "")]


def check_separator(separator: str) -> None:
    if re.search("[\n\r\ud800-\udfff]", separator):
        raise PreprocError("the separator cannot hold a line end or invalid UTF-8")
