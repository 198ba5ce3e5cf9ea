"""A 64-bit hash of each line's text and language, however the line is cut into subwords.

The hash is a polynomial in the line's bytes, so it follows from one value for each token. Subwords
that are marked with neither `@@` nor `▁` count as words, so those must be cut alike to match.
Models store these hashes: a change here needs a new name for their file.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from preproc.dataset.indexed import IndexedDataset
from preproc.files.fingerprint import digest_of
from preproc.text.sentencepiece.spelling import SPACE_MARK
from preproc.text.vocabulary.dictionary import SPECIALS, Dictionary

Hashes = NDArray[np.uint64]

MODULUS, BASE = 1 << 64, 0x9E3779B97F4A7C15
INVERSE = pow(BASE, -1, MODULUS)
LINES_AT_A_TIME = 1 << 12
# The most frequent tokens of a dictionary show whether it holds SentencePiece's pieces.
TELLING_TOKENS = 100


class LineHasher:
    """Hashes one language's lines, as tokens or as the ids of a dictionary."""

    def __init__(self, language: str, dictionary: Dictionary) -> None:
        self._dictionary = dictionary
        self._salt = np.uint64(int(digest_of(language)[:16], 16))
        self._are_pieces = any(
            token.startswith(SPACE_MARK) for token in dictionary.tokens[:TELLING_TOKENS]
        )

    def of_tokens(self, lines: Sequence[Sequence[str]]) -> Hashes:
        """The hash of each list of tokens, which need not be in the dictionary."""
        ids = {token: at for at, token in enumerate(dict.fromkeys(chain(*lines)), 1)}
        table = _table([b"", *map(self._spelling, ids)])
        # Like the </s> of a binarized line, the 0 gives an empty line a token.
        flat = [number for line in lines for number in (*map(ids.__getitem__, line), 0)]
        sizes = np.array([len(line) + 1 for line in lines], np.intp)
        return self._hashes(table, np.array(flat, np.intp), np.cumsum(sizes) - sizes)

    def of_binarized(self, side: IndexedDataset) -> Hashes:
        hashes = np.empty(len(side), np.uint64)
        for first in range(0, len(side), LINES_AT_A_TIME):
            rows = slice(first, first + LINES_AT_A_TIME)
            starts = side.offsets[rows]
            ids = side.tokens[starts[0] : starts[-1] + side.sizes[rows][-1]].astype(np.intp)
            hashes[rows] = self._hashes(self._stored_table, ids, starts - starts[0])
        return hashes

    @cached_property
    def _stored_table(self) -> Hashes:
        """The `_table` for the ids of .bin files."""
        spellings = [*map(self._spelling, self._dictionary.tokens)]
        spellings[self._dictionary.special_ids.eos] = b""
        return _table([spellings[number] for number in self._dictionary.read_as] or spellings)

    def _spelling(self, token: str) -> bytes:
        """The token's share of the line's text: `ca` for `ca@@`, and `t` and a space for `t`."""
        if self._are_pieces and token not in SPECIALS:
            return token.encode()
        return (token[:-2] if token.endswith("@@") else f"{token} ").encode()

    def _hashes(self, table: Hashes, ids: NDArray[Any], starts: NDArray[Any]) -> Hashes:
        """The hash of each line. `ids` has all lines end to end, and `starts` their offsets."""
        values, powers, lengths = (row[ids] for row in table)
        sums: Hashes = np.add.reduceat(values * np.cumprod(powers), starts)
        # The cumulative product includes the lines before each, so divide their share out.
        sizes = np.add.reduceat(lengths, starts)
        sums *= np.uint64(INVERSE) ** (np.cumsum(sizes) - sizes)
        return sums + self._salt


def _table(spellings: Sequence[bytes]) -> Hashes:
    """Three rows: each token's polynomial in 1/BASE, BASE to its length, and its length."""
    values = []
    for spelling in spellings:
        value = 0
        for byte in spelling:
            value = (value * INVERSE + byte + 1) % MODULUS
        values.append(value)
    lengths = np.array([*map(len, spellings)], np.uint64)
    return np.stack([np.array(values, np.uint64), np.uint64(BASE) ** lengths, lengths])
