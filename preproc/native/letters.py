"""Derives the table of letters that _letters.pxd describes. derive.py calls it at build time."""

import re
import struct
import unicodedata

import regex

from preproc.native.classes import CHARACTERS_PER_WORD, SCRIPTS

# As in _letters.pxd.
SPACE, IGNORED, PUNCTUATION, SYMBOL, DIGIT, MARK, SMALL, CAPITAL, UNSPACED = range(9)
LISTED = 0x20001
ROW = struct.Struct("=IIBBBB")

# A later pattern overrides an earlier one.
KINDS = {
    PUNCTUATION: r"\p{P}",
    DIGIT: r"\p{Nd}",
    SMALL: r"\p{L}",
    CAPITAL: r"\p{Lu}\p{Lt}",
    UNSPACED: r"[\p{L}&&[ー" + "".join(rf"\p{{sc={code}}}" for code in CHARACTERS_PER_WORD) + "]]",
    MARK: r"\p{M}",
    # Accents, optional vowel points and variation selectors make no other word.
    IGNORED: r"\p{Cf}\p{Cc}\p{sc=Zinh}\u0640[\p{M}&&[\p{sc=Arab}\p{sc=Hebr}]]",
    SPACE: r"\p{White_Space}\x1c-\x1f\u200b\u1361\u0f0b▁",
}
# How many Latin letters one character is worth, where that is more than one.
WEIGHTS = {3: r"\p{sc=Hani}\p{sc=Yiii}", 2: r"\uac00-\ud7a3\p{sc=Ethi}\p{sc=Hira}\p{sc=Kana}"}
# Groups of marks that do one job in different scripts. A group's first mark stands for all.
SAME_MARKS = ".。।॥۔։።។။།", ",、،፣", "?؟፧", ";؛", '"“”„‟«»‹›「」『』', "'‘’‚`´", "-‐‑–—―"
# Consonants that a name may turn into each other on its way to another script.
SOUNDS = "bpfv", "ckgqjszx", "dt", "lr", "m", "n"
LETTER_NAME = re.compile(r"(?:LETTER|CHARACTER|SYLLABLE) (?:FINAL |SMALL )?(\w+)")


def letter_table() -> bytes:
    characters = "".join(map(chr, range(LISTED)))
    kinds = _by_pattern(characters, KINDS, SYMBOL)
    weights = _by_pattern(characters, WEIGHTS, 1)
    scripts = _by_pattern(
        characters, {at: rf"\p{{sc={name}}}" for at, name in enumerate(SCRIPTS, 1)}, 0
    )
    rows = []
    for character, kind, weight, script in zip(characters, kinds, weights, scripts, strict=True):
        folded = min(character.casefold(), character.lower(), key=len)[0]
        base = _base(folded, kind)
        sound = _sound(base) if kind >= SMALL else 0
        rows.append(ROW.pack(ord(folded), ord(base), kind, sound, script, weight))
    return b"".join(rows)


def _by_pattern(characters: str, patterns: dict[int, str], default: int) -> bytearray:
    """For each character, the key of the last pattern that matches it."""
    values = bytearray([default]) * len(characters)
    for value, pattern in patterns.items():
        for run in regex.finditer(f"(?V1)[{pattern}]+", characters):
            values[run.start() : run.end()] = [value] * len(run[0])
    return values


def _base(character: str, kind: int) -> str:
    """The character without accents, or the ASCII form of a digit or a mark."""
    if kind == DIGIT:
        return str(unicodedata.digit(character, 0))
    # A syllable of Hangul, or a voiced one of kana, would come apart too.
    base = unicodedata.normalize("NFKD" if character < "\u2e80" else "NFKC", character)[0]
    is_mark = kind in (PUNCTUATION, SYMBOL)
    return next(
        (marks[0] for marks in SAME_MARKS if is_mark and {character, base} & {*marks}), base
    )


def _sound(letter: str) -> int:
    """The letter's group in SOUNDS, from 1, as its Unicode name tells it. A vowel has 0."""
    match = LETTER_NAME.search(unicodedata.name(letter, ""))
    name = match[1].lower() if match else ""
    if re.fullmatch("e[lmnrsf]", name):  # Cyrillic's EL, EM and so on
        name = name[1]
    return next((at for at, group in enumerate(SOUNDS, 1) if name and name[0] in group), 0)
