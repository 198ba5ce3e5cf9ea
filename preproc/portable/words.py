"""Where words begin and end, in scripts with spaces and without."""

import regex

UNSPACED = r"[[\p{Han}\p{Hira}\p{Kana}ー\p{Bopo}\p{Yiii}\p{Tibt}\p{Java}\p{lb=SA}]&&[\p{L}\p{M}]]"
# A letter, digit or mark of a script that has spaces between its words.
SPACED = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{UNSPACED}]"
# Thai and Lao write some vowels before their consonant, and Khmer and Burmese stack consonants.
SYLLABLE = rf"[เ-ไເ-ໄ]?{UNSPACED}(?:[\u17d2\u1039]\p{{L}}|[\p{{M}}ะาำๅະາຳ])*+"
WORD = rf"{SPACED}++(?:(?:[-'’\u200c\u200d]|(?<=\d)[.,:](?=\d)){SPACED}++)*+"
# The most letters of an ending, by which two forms of a word differ.
ENDING = 3


def compiled(pattern: str) -> regex.Pattern[str]:
    """Compile a pattern that may have operations on sets, as SPACED does."""
    return regex.compile(pattern, regex.VERSION1)


# What nothing may be put into: a word, a syllable of an unspaced script, or any other character.
UNIT = compiled(rf"{WORD}|{SYLLABLE}|\S")
has_letters = compiled(r"\p{L}").search
has_unspaced = compiled(UNSPACED).search
in_spaced_word = compiled(SPACED).match
# Korean writes its particles onto foreign words too, as Arabic and Hebrew do their prefixes.
extends_word_right = compiled(rf"[{SPACED}--\p{{Hangul}}]").match
extends_word_left = compiled(rf"[{SPACED}--[\p{{scx=Arabic}}\p{{Hebrew}}--\d]]").match


def folded(text: str) -> str:
    """The text in lower case, with every character at its old offset."""
    return text.replace("İ", "i").lower()
