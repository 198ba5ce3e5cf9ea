"""Counting units: the stretches of normalized text that a piece may lie within.

A unit ends before a space, at a change of script and at a symbol. Most units are words, which
repeat, so their counts stand for a corpus of any size. The phrases of an unspaced script do not
repeat, so beyond a budget an even sample of them stands for the rest.
"""

import unicodedata
from typing import Any

import regex

from preproc.native.classes import CHARACTERS_PER_WORD
from preproc.text.sentencepiece._model import Model
from preproc.text.sentencepiece.learning import _units
from preproc.text.sentencepiece.model_file import empty_model, reserved_pieces
from preproc.text.sentencepiece.options import LearningOptions
from preproc.text.sentencepiece.schema import Piece
from preproc.text.sentencepiece.spelling import SPACE_MARK
from preproc.text.vocabulary.counts import WordCounts, new_counts

# The classes of characters, as _units.pyx has them. A character starts a unit, is in none, is one
# by itself, has the script of the one before, or joins any script. From FIRST_SCRIPT on, each
# script has two classes, for its spaced and its unspaced characters.
STARTS, LEFT_OUT, ALONE, INHERITS, JOINS_ANY, FIRST_SCRIPT = range(1, 7)
# A phrase is drawn into level n with the probability 2 ** -(n + 1). Dropping the lowest level so
# halves the sample.
LEVELS = 24
PHRASE_BUDGET_BYTES = 48 << 20

UNSPACED = regex.compile("|".join(rf"\p{{Script={code}}}" for code in CHARACTERS_PER_WORD))
# Japanese words mix these, and the long vowel mark is one of them.
HAN_OR_KANA = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー]")
COMMON = regex.compile(r"\p{Script=Common}")
TAKES_SCRIPT_BEFORE = regex.compile(r"[\p{Script=Inherited}\p{Lm}]")


class UnitCounts:
    """The counts of words and sampled phrases. They do not depend on how the text was chunked."""

    def __init__(self) -> None:
        self.words = new_counts()
        # The levels that are still kept, from the highest down.
        self.phrases = [new_counts() for _ in range(LEVELS)]
        # Every character seen, also in phrases that the sample dropped.
        self.characters: set[str] = set()

    def packed(self) -> Any:
        """A copy that is cheap to pickle and to pass to `add_packed`."""
        return self.words.packed(), [level.packed() for level in self.phrases], self.characters

    def add_packed(self, packed: Any) -> None:
        words, phrases, characters = packed
        self.words.add_packed(words)
        self.characters |= characters
        del self.phrases[len(phrases) :]
        for level, more in zip(self.phrases, phrases, strict=False):
            level.add_packed(more)
        while sum(map(_units.bytes_held, self.phrases[1:])) > PHRASE_BUDGET_BYTES:
            self.phrases.pop()

    def take(self) -> WordCounts:
        """Hand over and forget all units. Sampled phrases are weighted to stand for the rest."""
        units, self.words = self.words, new_counts()
        for level in self.phrases:
            _units.add_weighted(units, level, 1 << LEVELS - len(self.phrases))
        self.phrases = []
        return units


class UnitCounter:
    """Cuts blocks of text into units and counts them, in one worker."""

    def __init__(self, options: LearningOptions) -> None:
        self._options = options
        self._scripts: dict[str, int] = {}
        self._characters: set[str] = set()
        self._counts = UnitCounts()
        # No learned piece may be spelled like a reserved one, so all are cut out as symbols.
        model = empty_model(options)
        model.trainer_spec.byte_fallback = False
        model.pieces.add(piece=" ", type=Piece.UNKNOWN)
        for piece, _ in reserved_pieces(options).values():
            model.pieces.add(piece=piece, type=Piece.USER_DEFINED)
        self._cut = _units.UnitCutter(Model(model.SerializeToString()), self._class_of, LEVELS)

    def add_text(self, text: bytes, first_line: int) -> None:
        words, phrases = self._cut(text, first_line)
        self._counts.words.add_text(words)
        for level, line in zip(self._counts.phrases, reversed(phrases), strict=True):
            level.add_text(line)

    def take_packed(self) -> Any:
        """Hand over the counts so far, for `UnitCounts.add_packed`, and start again from none."""
        counts, self._counts = self._counts, UnitCounts()
        counts.characters = {*self._characters}
        return counts.packed()

    def _class_of(self, character: str) -> int:
        options = self._options
        # Other tools split at a tab or a line separator, so those are left to byte pieces.
        is_layout = character.isspace() and unicodedata.category(character) != "Zs"
        if character in " \0\r\n" or (is_layout and options.byte_fallback):
            return LEFT_OUT
        self._characters.add(character)
        if character == SPACE_MARK:
            return STARTS
        if is_layout or (character.isdecimal() and options.split_digits):
            return ALONE
        if character.isdecimal() and not options.split_by_number:
            return JOINS_ANY
        if HAN_OR_KANA.match(character):
            script = "CJK"
        elif TAKES_SCRIPT_BEFORE.match(character):
            return INHERITS
        else:
            script = "" if COMMON.match(character) else unicodedata.name(character, "?").split()[0]
        key = script if options.split_by_unicode_script else ""
        number = self._scripts.setdefault(key, len(self._scripts))
        return FIRST_SCRIPT + 2 * number + bool(script == "CJK" or UNSPACED.match(character))
