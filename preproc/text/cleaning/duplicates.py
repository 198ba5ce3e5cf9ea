"""Finding duplicates by fingerprint, so that no text is kept or passed between processes."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from preproc.native.choice import uses_kernels
from preproc.native.scan import require_kernels
from preproc.portable.matching.placeholders import PATTERN
from preproc.text.lines import join_lines, split_lines
from preproc.text.moses.compose import compose_accents

FINGERPRINT_BYTES = 10

Sides = Literal["both", "source", "target"]


def fingerprints_of(texts: Sequence[bytes]) -> bytes:
    """A hash of FINGERPRINT_BYTES for each pair, given each side's block. It differs by engine."""
    if uses_kernels():
        from preproc.text.cleaning import _duplicates

        return _duplicates.fingerprints_of(texts)
    from hashlib import blake2b

    rows = zip(*(text.split(b"\n")[:-1] for text in texts), strict=True)
    return b"".join(
        blake2b(b"\n".join(row), digest_size=FINGERPRINT_BYTES).digest() for row in rows
    )


# Cached, as the checks for overlap and for duplicates ask for the same two sides.
@lru_cache(2)
def loosened(text: bytes) -> bytes:
    """The block without case, spacing and punctuation, in a form that is only for comparing."""
    require_kernels("loose matching")
    from preproc.text.cleaning import _content

    return _content.loosened(text)


def _masked(text: bytes) -> bytes:
    """The block without tags, and with % for each placeholder. A line of tags alone keeps them."""
    tags, placeholders = re.compile(r"</?\w[^<>]*+>"), re.compile(PATTERN)
    lines = (tags.sub("", line) or line for line in split_lines(text))
    return join_lines(placeholders.sub("%", line) for line in lines)


def _as_compared(text: bytes, loose: bool, masks: bool) -> bytes:
    """The block as overlap is compared: with composed accents and single spaces, or loosened."""
    text = compose_accents(_masked(text) if masks else text)
    if loose:
        return loosened(text)
    if b"\xc2" in text:  # one byte is found much faster than two
        text = text.replace("\xa0".encode(), b" ")
    if uses_kernels():
        from preproc.text.cleaning._duplicates import squeezed

        return squeezed(text)
    return re.sub(rb"(?m)^ | $", b"", re.sub(rb"[ \t]+", b" ", text))


def sides_in(texts: Sequence[bytes], sides: Sides) -> Sequence[bytes]:
    """The blocks that `sides` names. A monolingual text is both source and target."""
    return {"source": texts[:1], "target": texts[-1:]}.get(sides, texts)


def new_seen() -> "Seen":
    """An empty set of fingerprints, for the current engine."""
    if not uses_kernels():
        return Seen()
    from preproc.text.cleaning import _duplicates

    return _duplicates.Seen()


@dataclass(frozen=True)
class KnownLines:
    """A set of lines, held as fingerprints in some 12 bytes each. Empty lines are left out."""

    # The text's digest, since a stage's repr must show all that its output depends on.
    digest: str
    seen: "Seen" = field(repr=False, compare=False)
    loose: bool = False
    # Whether lines that differ only in placeholders and tags are equal.
    masks: bool = False

    @classmethod
    def of(
        cls, blocks: Iterable[bytes], *, loose: bool = False, masks: bool = False
    ) -> "KnownLines | None":
        """The set of the lines in these blocks, or None if there is no block."""
        from hashlib import sha256

        seen, digest, is_empty = new_seen(), sha256(), True
        for block in blocks:
            digest.update(block)
            block, is_empty = _as_compared(block, loose, masks), False
            fingerprints = fingerprints_of([re.sub(b"\n\n+", b"\n", block).lstrip(b"\n")])
            verdicts = bytearray(len(fingerprints) // FINGERPRINT_BYTES)
            seen.mark(fingerprints, verdicts, 1, remembers=True)
        return None if is_empty else cls(digest.hexdigest(), seen, loose, masks)

    def mark(self, text: bytes, verdicts: bytearray, verdict: int) -> None:
        """Give the verdict to each kept line of the block that is in the set."""
        fingerprints = fingerprints_of([_as_compared(text, self.loose, self.masks)])
        self.seen.mark(fingerprints, verdicts, verdict, remembers=False)


class Seen:
    """The reference engine's set of fingerprints. A `set` would take a hundred bytes for each."""

    def __init__(self) -> None:
        self._buckets: dict[bytes, bytearray] = {}

    def mark(self, fingerprints: bytes, verdicts: bytearray, verdict: int, remembers: bool) -> None:
        """Give the verdict to each kept line that is in the set. If `remembers`, add the others."""
        for index, is_dropped in enumerate(verdicts):
            if not is_dropped:
                start = index * FINGERPRINT_BYTES
                bucket = self._buckets.setdefault(fingerprints[start : start + 2], bytearray())
                if (rest := fingerprints[start + 2 : start + FINGERPRINT_BYTES]) in bucket:
                    verdicts[index] = verdict
                elif remembers:
                    bucket += rest
