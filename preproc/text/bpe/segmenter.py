"""Splitting words into subwords, with either engine, and joining them again."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from preproc.errors import PreprocError
from preproc.text.bpe.codes import Codes
from preproc.text.bpe.dropout import stream_of
from preproc.text.bpe.glossaries import Glossaries

SEPARATOR = "@@"
DEFAULT_SEED = 1


@dataclass(frozen=True)
class SegmenterOptions:
    codes: Codes
    separator: str = SEPARATOR
    # If there are any, merges that give another subword are undone.
    vocabulary: tuple[bytes, ...] = ()
    glossaries: tuple[str, ...] = ()
    dropout: float = 0.0
    seed: int = DEFAULT_SEED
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


def load_segmenter(options: SegmenterOptions, native: bool) -> Callable[[bytes, int], bytes]:
    """Return a function from a block, and its first line's number, to its subwords."""
    if not native:
        from preproc.text.bpe.reference import ReferenceSegmenter

        return ReferenceSegmenter(options)
    from preproc.text.bpe._merges import Merges
    from preproc.text.bpe._segmenter import Segmenter

    isolate = Glossaries(options.glossaries).marked if options.glossaries else None
    if isolate and options.dropout:  # the kernel's own cache is off
        isolate = lru_cache(1 << 16)(isolate)
    codes = options.codes
    return Segmenter(
        Merges(codes.merges, codes.separate_end, options.dropout, bool(options.vocabulary)),
        options.separator.encode(),
        options.vocabulary,
        isolate,
        stream_of(options.seed, options.epoch),
    )


def join_subwords(text: bytes, separator: str = SEPARATOR) -> bytes:
    """Undo BPE on a block. A model may leave a separator at the end of a line: it goes too."""
    mark = separator.encode()
    return text.replace(mark + b"\n", b"\n").replace(mark + b" ", b"")
