"""The choices of BPE's segmenter, which both engines take."""

import re
from dataclasses import dataclass

from preproc.errors import PreprocError
from preproc.text.bpe.codes import Codes
from preproc.text.bpe.glossaries import Glossaries

SEPARATOR = "@@"


@dataclass(frozen=True)
class SegmenterOptions:
    codes: Codes
    separator: str = SEPARATOR
    # If there are any, merges that give another subword are undone.
    vocabulary: tuple[bytes, ...] = ()
    glossaries: tuple[str, ...] = ()
    dropout: float = 0.0
    seed: int = 1
    epoch: int = 0

    def __post_init__(self) -> None:
        check_separator(self.separator)
        if not 0 <= self.dropout <= 1:
            raise PreprocError(f"dropout is a probability from 0 to 1, not {self.dropout}")
        if self.glossaries:
            Glossaries(self.glossaries)


def check_separator(separator: str) -> None:
    if re.search("[\n\r\ud800-\udfff]", separator):
        raise PreprocError("the separator cannot hold a line end or invalid UTF-8")
