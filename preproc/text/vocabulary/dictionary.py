"""fairseq's dictionary: tokens and their ids.

What fairseq's format cannot say stands in further entries, which fairseq takes for unused tokens.
"""

import itertools
import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from preproc.errors import LineError, PreprocError
from preproc.native.choice import uses_kernels
from preproc.text.lines import split_lines

SPECIALS = ("<s>", "<pad>", "</s>", "<unk>")
BOS, PAD, EOS, UNK = range(4)
# fairseq's bound for 16-bit ids.
SHORT_IDS_BELOW = 65_500
SIZE_MULTIPLE = 8
OVERWRITE = " #fairseq:overwrite"
FILLER = re.compile(r"madeupword\d{4}")
# preproc's own entries. The number is the version of their format.
OWN_ENTRY = re.compile(r"<preproc-\d+:.*>")
# Only U+0020 ends a token. In fairseq any whitespace does, which loses a no-break space.
SPLIT_AT_SPACES = "<preproc-1:split-at-spaces>"
# Pairs of an id in .bin files and the id of that token here, where the two differ.
STORED_IDS = re.compile(r"<preproc-1:stored-ids((?::\d{1,10}=\d{1,10})+)>")

# From a block to its ids, each line's length as an int32, and the number of unknown tokens.
Encoder = Callable[[bytes], tuple[bytes, bytes, int]]


class Lexicon(NamedTuple):
    # These get ids even if the text lacks them.
    tokens: Sequence[str] = ()
    # Whether tokens may hold whitespace other than U+0020.
    holds_whitespace: bool = False
    # Single letters and bytes. Those that the text lacks get the last ids, in this order.
    fallbacks: Sequence[str] = ()


NO_LEXICON = Lexicon()


def smallest_pieces(tokens: Sequence[bytes]) -> list[str]:
    """Text with a byte piece is SentencePiece's, which spells new words in letters and bytes."""
    byte_pieces = [f"<0x{byte:02X}>" for byte in range(256)]
    if (encoded := {*map(str.encode, byte_pieces)}).isdisjoint(tokens):
        return []
    letters = {*b"".join(token for token in tokens if token not in encoded).decode()}
    return [*sorted(letters), *byte_pieces]


@dataclass(frozen=True)
class Dictionary:
    """A special token that is written in the text is an unknown word, not a command."""

    # Without the specials, which take the ids from 0.
    entries: tuple[tuple[str, int], ...]
    # As `SPLIT_AT_SPACES`, for a dictionary from elsewhere that must be written as it came.
    splits_at_spaces: bool = field(default=False, compare=False)

    def __len__(self) -> int:
        return len(SPECIALS) + len(self.entries)

    @classmethod
    def from_counts(
        cls,
        counts: Iterable[tuple[bytes, int]],
        threshold: int = 0,
        size: int = -1,
        multiple: int = SIZE_MULTIPLE,
        *,
        lexicon: Lexicon = NO_LEXICON,
    ) -> "Dictionary":
        """`size` includes the specials, and is rounded up to a `multiple`."""
        places = {token: place for place, token in enumerate(lexicon.fallbacks)}
        required = {*lexicon.tokens, *places}
        counts = [*counts, *((token.encode(), 0) for token in required)]
        ranked = rank_tokens(counts, SPECIALS, " " if lexicon.holds_whitespace else None)
        # fairseq would take a CR for the end of the entry's line.
        ranked = [entry for entry in ranked if "\r" not in entry[0]]
        ranked.sort(key=lambda entry: -1 if entry[1] else places.get(entry[0], -1))
        own = [(SPLIT_AT_SPACES, 0)] * lexicon.holds_whitespace
        entries = [entry for entry in ranked if entry[1] >= threshold or entry[0] in required]
        if size > 0:
            others = [entry for entry in entries if entry[0] not in required]
            room = size - len(SPECIALS) - len(own) - (len(entries) - len(others))
            dropped = set(others[max(0, room) :])
            entries = [entry for entry in entries if entry not in dropped]
        entries = [entry for entry in entries if (entry[0], 0) not in own] + own
        return cls._filled_up(entries, multiple)

    def extended(
        self,
        counts: Iterable[tuple[bytes, int]],
        required: Iterable[str],
        threshold: int,
        size: int,
    ) -> "Dictionary":
        """With further ids for the tokens that it lacks. The limits do not hold for `required`.

        Those of `required` that it has already get their counts added.
        """
        required = {*required}
        counts = [*counts, *((token.encode(), 0) for token in required)]
        ranked = rank_tokens(counts, SPECIALS, self._separator)
        added = {token: count for token, count in ranked if token in required}
        entries = [(token, count + added.get(token, 0)) for token, count in self.entries]
        new = [entry for entry in ranked if entry[0] not in self.ids and "\r" not in entry[0]]
        needed = [entry for entry in new if entry[0] in required]
        others = [entry for entry in new if entry[0] not in required and entry[1] >= threshold]
        if size > 0:
            others = others[: max(0, size - len(self) - len(needed))]
        return self._filled_up(entries + needed + others, SIZE_MULTIPLE if needed or others else 1)

    def with_split_at_spaces(self) -> "Dictionary":
        return self if self._separator else Dictionary((*self.entries, (SPLIT_AT_SPACES, 0)))

    @classmethod
    def _filled_up(cls, entries: list[tuple[str, int]], multiple: int) -> "Dictionary":
        fillers = _fillers({token for token, _ in entries})
        while (len(SPECIALS) + len(entries)) % multiple:
            entries.append((next(fillers), 0))
        return cls(tuple(entries))

    @classmethod
    def keeping_ids(
        cls, tokens: Sequence[str], counts: Mapping[bytes, int], *, holds_whitespace: bool
    ) -> "Dictionary":
        """Each token's place in the list is its id in .bin files, and mostly here too.

        The specials keep fairseq's ids here, and the tokens that had those move to the end.
        """
        fillers, first = _fillers({*tokens}), len(SPECIALS)
        # No line of a dictionary could hold the others.
        listed = [token if re.fullmatch("[^ \n]+", token) else next(fillers) for token in tokens]
        names = [next(fillers) if token in SPECIALS else token for token in listed[first:]]
        moves = {}
        for stored, token in enumerate(listed):
            if token in SPECIALS:
                moves[stored] = SPECIALS.index(token)
            elif stored < first:
                moves[stored] = first + len(names)
                names.append(token)
        if pairs := "".join(f":{stored}={own}" for stored, own in moves.items() if stored != own):
            names.append(f"<preproc-1:stored-ids{pairs}>")
        names += [SPLIT_AT_SPACES] * holds_whitespace
        return cls(tuple((name, counts.get(name.encode(), 0)) for name in names))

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
        dictionary = cls(tuple(entries))
        try:
            _ = dictionary.read_as
        except PreprocError as error:
            raise LineError(index, str(error)) from None
        return dictionary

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

    @cached_property
    def fillers(self) -> list[int]:
        """The ids of the entries that are no tokens."""
        unused = (token for token, times in self.entries if not times)
        return [
            self.ids[name] for name in unused if FILLER.fullmatch(name) or OWN_ENTRY.match(name)
        ]

    @cached_property
    def _own_entries(self) -> list[str]:
        return [token for token, times in self.entries if not times and OWN_ENTRY.fullmatch(token)]

    @cached_property
    def _separator(self) -> str | None:
        return " " if self.splits_at_spaces or SPLIT_AT_SPACES in self._own_entries else None

    @cached_property
    def _moves(self) -> dict[int, int]:
        moves: dict[int, int] = {}
        for entry in self._own_entries:
            if found := STORED_IDS.fullmatch(entry):
                pairs = (pair.split("=") for pair in found[1].split(":")[1:])
                moves |= {int(stored): int(own) for stored, own in pairs}
            elif entry != SPLIT_AT_SPACES:
                raise PreprocError(f"the entry {entry[:60]} is damaged, or needs a later preproc")
        if max([*moves, *moves.values()], default=0) >= len(self):
            raise PreprocError("an entry names stored ids that the dictionary lacks")
        return moves

    @cached_property
    def read_as(self) -> list[int]:
        """By its id in .bin files, each token's id here. It is empty where all are the same."""
        return [self._moves.get(number, number) for number in range(len(self) * bool(self._moves))]

    def stored_id(self, number: int) -> int:
        return next((stored for stored, own in self._moves.items() if own == number), number)

    def split(self, line: str) -> list[str]:
        return [*filter(None, line.split(self._separator))]

    def encode_line(self, line: str) -> list[int]:
        """The ids of the line's tokens, then `</s>`."""
        return [*(self.ids.get(token, UNK) for token in self.split(line)), EOS]

    def encoder(self) -> Encoder:
        """It gives the ids of .bin files."""
        moved = {self.tokens[own]: at for at, own in self._moves.items() if own >= len(SPECIALS)}
        ids, end, unknown = self.ids | moved, self.stored_id(EOS), self.stored_id(UNK)
        if uses_kernels():
            from preproc.text.vocabulary import _encoder

            return _encoder.Encoder(ids, end, unknown, self.id_bytes, bool(self._separator))

        def encode(text: bytes) -> tuple[bytes, bytes, int]:
            encoded, lengths = array("H" if self.id_bytes == 2 else "I"), array("i")
            for tokens in map(self.split, split_lines(text)):
                encoded.extend([*(ids.get(token, unknown) for token in tokens), end])
                lengths.append(len(tokens) + 1)
            return encoded.tobytes(), lengths.tobytes(), encoded.count(unknown)

        return encode


def _fillers(taken: set[str]) -> Iterator[str]:
    return (
        name for number in itertools.count() if (name := f"madeupword{number:04d}") not in taken
    )


def rank_tokens(
    counts: Iterable[tuple[bytes, int]], specials: Iterable[str], separator: str | None = None
) -> list[tuple[str, int]]:
    """Tokens, split at any whitespace or at the separator alone, by falling count, then A to Z."""
    tokens: Counter[str] = Counter()
    for word, count in counts:
        for token in word.decode().split(separator):
            tokens[token] = tokens.get(token, 0) + count
    for special in specials:
        del tokens[special]
    return [
        (token, tokens[token])
        for token in sorted(sorted(tokens), key=tokens.__getitem__, reverse=True)
    ]
