"""fairseq's dictionary: tokens and their ids."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from preproc.errors import LineError
from preproc.text.lines import split_lines

SPECIALS = ("<s>", "<pad>", "</s>", "<unk>")
BOS, PAD, EOS, UNK = range(4)
# fairseq's bound for 16-bit ids.
SHORT_IDS_BELOW = 65_500
SIZE_MULTIPLE = 8
OVERWRITE = " #fairseq:overwrite"

# From a block to its ids, each line's length as an int32, and the number of unknown tokens.
Encoder = Callable[[bytes], tuple[bytes, bytes, int]]


@dataclass(frozen=True)
class Dictionary:
    """A special token that is written in the text is an unknown word, not a command."""

    # Without the specials, which take the ids from 0.
    entries: tuple[tuple[str, int], ...]

    def __len__(self) -> int:
        return len(SPECIALS) + len(self.entries)

    @classmethod
    def from_counts(
        cls,
        counts: Iterable[tuple[bytes, int]],
        threshold: int = 0,
        size: int = -1,
        multiple: int = SIZE_MULTIPLE,
    ) -> "Dictionary":
        """`size` includes the specials, and is rounded up to a `multiple`."""
        entries = [entry for entry in rank_tokens(counts, SPECIALS) if entry[1] >= threshold]
        if size > 0:
            del entries[max(0, size - len(SPECIALS)) :]
        taken, number = {token for token, _ in entries}, 0
        while (len(SPECIALS) + len(entries)) % multiple:
            if (filler := f"madeupword{number:04d}") not in taken:
                entries.append((filler, 0))
            number += 1
        return cls(tuple(entries))

    @classmethod
    def parse(cls, text: bytes) -> "Dictionary":
        entries, seen = [], set(SPECIALS)
        for index, line in enumerate(split_lines(text)):
            if not (line := line.rstrip()):
                continue
            token, _, count = line.removesuffix(OVERWRITE).rpartition(" ")
            digits = count.removeprefix("-")
            if not (token and digits.isascii() and digits.isdigit() and len(digits) < 20):
                expected = "a token and its count, as in fairseq's dict.txt, of at most 19 digits"
                raise LineError(index, f"expected {expected}")
            if token in seen and not line.endswith(OVERWRITE):
                raise LineError(index, f"{token!r} has an id already; remove this line")
            seen.add(token)
            entries.append((token, int(count)))
        return cls(tuple(entries))

    def to_bytes(self) -> bytes:
        lines, seen = [], set(SPECIALS)
        for token, count in self.entries:
            lines.append(f"{token} {count}{OVERWRITE if token in seen else ''}\n")
            seen.add(token)
        return "".join(lines).encode()

    @cached_property
    def tokens(self) -> list[str]:
        return [*SPECIALS, *(token for token, _ in self.entries)]

    @cached_property
    def ids(self) -> dict[str, int]:
        return {token: number for number, (token, _) in enumerate(self.entries, len(SPECIALS))}

    @property
    def id_bytes(self) -> int:
        return 2 if len(self) < SHORT_IDS_BELOW else 4

    def encode_line(self, line: str) -> list[int]:
        """The ids of the line's tokens, then `</s>`."""
        return [*(self.ids.get(token, UNK) for token in line.split()), EOS]

    def encoder(self, native: bool) -> Encoder:
        if not native:
            return self._encode_block
        from preproc.text.vocabulary import _encoder

        return _encoder.Encoder(self.ids, EOS, UNK, self.id_bytes)

    def _encode_block(self, text: bytes) -> tuple[bytes, bytes, int]:
        ids, lengths = array("H" if self.id_bytes == 2 else "I"), array("i")
        for line in split_lines(text):
            ids.extend(encoded := self.encode_line(line))
            lengths.append(len(encoded))
        return ids.tobytes(), lengths.tobytes(), ids.count(UNK)


def rank_tokens(
    counts: Iterable[tuple[bytes, int]], specials: Iterable[str]
) -> list[tuple[str, int]]:
    """Tokens split at any whitespace, by falling count, ties in rising order."""
    tokens: Counter[str] = Counter()
    for word, count in counts:
        for token in word.decode().split():
            tokens[token] = tokens.get(token, 0) + count
    for special in specials:
        del tokens[special]
    return [
        (token, tokens[token])
        for token in sorted(sorted(tokens), key=tokens.__getitem__, reverse=True)
    ]
