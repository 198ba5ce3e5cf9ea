"""Tokens and their ids, stored as fairseq's dict.txt: a `token count` line for each.

The special tokens have no line. What that format cannot say, such as other ids for them, is said by
markers: lines like `<preproc-1:split-at-spaces> 0`, which fairseq takes for unused tokens.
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

SPECIALS = BOS_TOKEN, PAD_TOKEN, EOS_TOKEN, UNK_TOKEN = "<s>", "<pad>", "</s>", "<unk>"
# fairseq's bound for 16-bit ids.
SHORT_IDS_BELOW = 65_500
SIZE_MULTIPLE = 8
OVERWRITE = " #fairseq:overwrite"
# An unused entry, which fills a dictionary up to a multiple or holds an id's place.
FILLER = re.compile(r"madeupword\d{4}")
# The number is the version of the markers' format.
MARKER = re.compile(r"<preproc-\d+:.*>")
# Says that only U+0020 ends a token. In fairseq any whitespace does, which loses a no-break space.
SPLIT_AT_SPACES = "<preproc-1:split-at-spaces>"
# Lists STORED=READ for each token whose id in .bin files differs from its id in the dictionary.
STORED_IDS = re.compile(r"<preproc-1:stored-ids((?::\d{1,10}=\d{1,10})+)>")
# Lists the fields of `SpecialIds`, where they are not fairseq's.
SPECIAL_IDS = re.compile(r"<preproc-1:special-ids((?::\d{1,10}){3,4})>")

# From a block of lines to: their ids, each one's length as an int32, and the count of <unk>.
Encoder = Callable[[bytes], tuple[bytes, bytes, int]]


class SpecialIds(NamedTuple):
    """The ids of padding, the end of a sentence, unknown text and, if it has one, the start."""

    pad: int
    eos: int
    unk: int
    bos: int | None = None

    @property
    def tokens(self) -> dict[int, str]:
        """The special tokens by id. A dictionary always spells them as fairseq does."""
        pairs = zip(self, (PAD_TOKEN, EOS_TOKEN, UNK_TOKEN, BOS_TOKEN), strict=True)
        return {number: token for number, token in pairs if number is not None}


FAIRSEQ_IDS = SpecialIds(bos=0, pad=1, eos=2, unk=3)


class Lexicon(NamedTuple):
    """What a counted dictionary must hold besides the tokens of the text."""

    # Tokens that get ids even if the text lacks them.
    tokens: Sequence[str] = ()
    # Whether a token may hold whitespace other than U+0020.
    holds_whitespace: bool = False
    # The letters or bytes that spell any new word. Unseen ones get the last ids, in this order.
    fallbacks: Sequence[str] = ()


NO_LEXICON = Lexicon()


def smallest_pieces(tokens: Sequence[bytes]) -> list[str]:
    """The letters of the tokens and all 256 byte pieces, if any token is a byte piece, as <0x41>.

    Such tokens come from SentencePiece's byte fallback, which spells new words with these.
    """
    byte_pieces = [f"<0x{byte:02X}>" for byte in range(256)]
    if (encoded := {*map(str.encode, byte_pieces)}).isdisjoint(tokens):
        return []
    letters = {*b"".join(token for token in tokens if token not in encoded).decode()}
    return [*sorted(letters), *byte_pieces]


@dataclass(frozen=True)
class Dictionary:
    """A vocabulary. A special token that is written in the text is an unknown word."""

    # Each token with its count, in the order of their ids, without the special tokens.
    entries: tuple[tuple[str, int], ...]
    # Has the effect of the marker `SPLIT_AT_SPACES`, in a user's dictionary that must not change.
    splits_at_spaces: bool = field(default=False, compare=False)

    def __len__(self) -> int:
        return len(self.special_ids.tokens) + len(self.entries)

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
        """The tokens seen `threshold` times, by falling count, and those of the `lexicon`.

        A `size` above 0 limits the ids, the specials included. Fillers round it up to a `multiple`.
        """
        places = {token: place for place, token in enumerate(lexicon.fallbacks)}
        required = {*lexicon.tokens, *places}
        ranked = rank_tokens(counts, SPECIALS, " " if lexicon.holds_whitespace else None, required)
        ranked.sort(key=lambda entry: -1 if entry[1] else places.get(entry[0], -1))
        markers = [(SPLIT_AT_SPACES, 0)] * lexicon.holds_whitespace
        entries = [entry for entry in ranked if entry[1] >= threshold or entry[0] in required]
        if size > 0:
            optional = [entry for entry in entries if entry[0] not in required]
            room = size - len(SPECIALS) - len(markers) - (len(entries) - len(optional))
            dropped = set(optional[max(0, room) :])
            entries = [entry for entry in entries if entry not in dropped]
        entries = [entry for entry in entries if (entry[0], 0) not in markers] + markers
        return cls._filled_up(entries, multiple)

    def extended(
        self,
        counts: Iterable[tuple[bytes, int]],
        required: Iterable[str],
        threshold: int,
        size: int,
    ) -> "Dictionary":
        """This dictionary with ids appended for new tokens, as far as the limits allow.

        `threshold` and `size` are as in `from_counts`, and do not apply to the `required` tokens.
        If one of those has an id already, its new count is added to the old.
        """
        required = {*required}
        ranked = rank_tokens(counts, SPECIALS, self._separator, required)
        added = {token: count for token, count in ranked if token in required}
        entries = [(token, count + added.get(token, 0)) for token, count in self.entries]
        new = [entry for entry in ranked if entry[0] not in self.ids]
        needed = [entry for entry in new if entry[0] in required]
        others = [entry for entry in new if entry[0] not in required and entry[1] >= threshold]
        if size > 0:
            others = others[: max(0, size - len(self) - len(needed))]
        return self._filled_up(entries + needed + others, SIZE_MULTIPLE if needed or others else 1)

    def with_split_at_spaces(self) -> "Dictionary":
        return self if self._separator else Dictionary((*self.entries, (SPLIT_AT_SPACES, 0)))

    @classmethod
    def _filled_up(cls, entries: list[tuple[str, int]], multiple: int) -> "Dictionary":
        """A dictionary of the entries, and of fillers that round its size up to a multiple."""
        fillers = _fillers({token for token, _ in entries})
        missing = -len(cls(tuple(entries))) % multiple
        return cls((*entries, *((next(fillers), 0) for _ in range(missing))))

    @classmethod
    def with_ids(
        cls, tokens: Sequence[str], special_ids: SpecialIds, counts: Mapping[bytes, int]
    ) -> "Dictionary":
        """A dictionary in which each token's index is its id, in .bin files and in a model."""
        fillers, specials = _fillers({*tokens}), special_ids.tokens
        names = [
            token if _fits_a_line(token) and token not in SPECIALS else next(fillers)
            for number, token in enumerate(tokens)
            if number not in specials
        ]
        numbers = "".join(f":{number}" for number in special_ids if number is not None)
        names += [f"<preproc-1:special-ids{numbers}>", SPLIT_AT_SPACES]
        return cls(tuple((name, counts.get(name.encode(), 0)) for name in names))

    @classmethod
    def with_stored_ids(
        cls, tokens: Sequence[str], counts: Mapping[bytes, int], *, holds_whitespace: bool
    ) -> "Dictionary":
        """A dictionary in which each token's index is its id in .bin files.

        This is for a vocabulary that may lack <pad>. A model gets fairseq's special ids, so for it
        the tokens that had those ids move to the end.
        """
        fillers, first = _fillers({*tokens}), len(SPECIALS)
        listed = [token if _fits_a_line(token) else next(fillers) for token in tokens]
        names = [next(fillers) if token in SPECIALS else token for token in listed[first:]]
        moves = {}
        for stored, token in enumerate(listed):
            if token in SPECIALS:
                moves[stored] = SPECIALS.index(token)
            elif stored < first:
                moves[stored] = first + len(names)
                names.append(token)
        pairs = "".join(f":{stored}={read}" for stored, read in moves.items() if stored != read)
        if pairs:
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
            _ = dictionary.read_as  # which checks the markers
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
    def special_ids(self) -> SpecialIds:
        if not (match := next(filter(None, map(SPECIAL_IDS.fullmatch, self._markers)), None)):
            return FAIRSEQ_IDS
        ids = [*map(int, match[1].split(":")[1:])]
        if len({*ids}) < len(ids) or max(ids) >= len(ids) + len(self.entries):
            raise PreprocError(f"the special ids {ids} must differ, and lie within the dictionary")
        return SpecialIds(*ids)

    @cached_property
    def tokens(self) -> list[str]:
        """Every token by id, the special ones included."""
        specials, listed = self.special_ids.tokens, iter(self.entries)
        return [specials.get(number) or next(listed)[0] for number in range(len(self))]

    @cached_property
    def counts(self) -> list[int]:
        """Every token's count by id, which is 0 for the special ones."""
        specials, listed = self.special_ids.tokens, iter(self.entries)
        return [0 if number in specials else next(listed)[1] for number in range(len(self))]

    @cached_property
    def ids(self) -> dict[str, int]:
        """The id of each token but the special ones."""
        specials = self.special_ids.tokens
        return {token: number for number, token in enumerate(self.tokens) if number not in specials}

    @property
    def id_bytes(self) -> int:
        """The size of an id in .bin files."""
        return 2 if len(self) < SHORT_IDS_BELOW else 4

    @cached_property
    def fillers(self) -> list[int]:
        """The ids of the entries that are no tokens: fillers and markers."""
        unused = (token for token, count in self.entries if not count)
        return [self.ids[name] for name in unused if FILLER.fullmatch(name) or MARKER.match(name)]

    @cached_property
    def _markers(self) -> list[str]:
        return [token for token, count in self.entries if not count and MARKER.fullmatch(token)]

    @cached_property
    def _separator(self) -> str | None:
        """The argument of `str.split` that cuts a line into tokens."""
        return " " if self.splits_at_spaces or SPLIT_AT_SPACES in self._markers else None

    @cached_property
    def _moves(self) -> dict[int, int]:
        """From an id in .bin files to the same token's id here, where the two differ."""
        moves: dict[int, int] = {}
        for marker in self._markers:
            if match := STORED_IDS.fullmatch(marker):
                pairs = (pair.split("=") for pair in match[1].split(":")[1:])
                moves |= {int(stored): int(read) for stored, read in pairs}
            elif marker != SPLIT_AT_SPACES and not SPECIAL_IDS.fullmatch(marker):
                raise PreprocError(f"the entry {marker[:60]} is damaged, or needs a later preproc")
        if max([*moves, *moves.values()], default=0) >= len(self):
            raise PreprocError("an entry names stored ids that the dictionary lacks")
        return moves

    @cached_property
    def read_as(self) -> list[int]:
        """For each id in .bin files, that token's id here. Empty if the two never differ."""
        return [self._moves.get(n, n) for n in range(len(self))] if self._moves else []

    def stored_id(self, number: int) -> int:
        """The inverse of `read_as`: a token's id in .bin files, from its id here."""
        return next((stored for stored, read in self._moves.items() if read == number), number)

    def split(self, line: str) -> list[str]:
        return [*filter(None, line.split(self._separator))]

    def encode_line(self, line: str) -> list[int]:
        """The ids of the line's tokens, then `</s>`."""
        special = self.special_ids
        return [*(self.ids.get(token, special.unk) for token in self.split(line)), special.eos]

    def encoder(self) -> Encoder:
        """A function that binarizes a block of lines, with the ids of .bin files."""
        special = self.special_ids
        ids = self.ids | {
            self.tokens[read]: stored
            for stored, read in self._moves.items()
            if read not in special.tokens
        }
        end, unknown = self.stored_id(special.eos), self.stored_id(special.unk)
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


def _fits_a_line(token: str) -> bool:
    return bool(re.fullmatch("[^ \n]+", token))


def _fillers(taken: set[str]) -> Iterator[str]:
    """Yield fairseq's names for unused entries, skipping those that are taken."""
    return (
        name for number in itertools.count() if (name := f"madeupword{number:04d}") not in taken
    )


def rank_tokens(
    counts: Iterable[tuple[bytes, int]],
    specials: Iterable[str],
    separator: str | None,
    required: Iterable[str] = (),
) -> list[tuple[str, int]]:
    """The tokens in the counted words with their counts: most frequent first, then A to Z.

    Words are split at the `separator`, or if it is None at any whitespace. The `required` words are
    listed even with a count of 0. `specials` are left out, and so are tokens with a CR, which a
    toolkit would take for the end of the entry's line.
    """
    tokens: Counter[str] = Counter()
    for word, count in itertools.chain(counts, ((word.encode(), 0) for word in required)):
        for token in word.decode().split(separator):
            tokens[token] = tokens.get(token, 0) + count
    for special in specials:
        del tokens[special]
    ranked = sorted(sorted(tokens), key=tokens.__getitem__, reverse=True)
    return [(token, tokens[token]) for token in ranked if "\r" not in token]
