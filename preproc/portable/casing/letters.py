"""Changing the case of letters as a language does it."""

import unicodedata

import regex

from ..orthography import DOTLESS_I

# `str.upper` turns Georgian into Mtavruli, a display style, and the micro sign into a Greek Mu.
_HAS_CAPITAL = regex.compile(r"[^\p{Georgian}µ]+")
_GREEK_WORD = regex.compile(r"\p{Greek}[\p{Greek}\p{M}]+")
# An accent that keeps two vowels apart, as in Μάιος, leaves a diaeresis in capitals: ΜΑΪΟΣ.
_GREEK_HIATUS = regex.compile("(?<=[αεου]\u0301)ι(?!\\p{M})|(?<=[αεο]\u0301)υ(?!\\p{M})")
_GREEK_ACCENT = regex.compile("[\u0300\u0301\u0313\u0314\u0342]")


def lower(text: str, language: str) -> str:
    if language in DOTLESS_I:
        text = text.replace("I\u0307", "i").replace("I", "ı")
    return text.replace("İ", "i").lower()


def upper(text: str, language: str) -> str:
    if language in DOTLESS_I:
        text = text.replace("i", "İ")
    text = _GREEK_WORD.sub(_without_accents, text)
    return _HAS_CAPITAL.sub(lambda run: run[0].upper(), text)


def capitalize(word: str, language: str) -> str:
    """The word with a capital first letter, and its other letters as they are."""
    if language == "nl" and word.startswith("ij"):
        return f"IJ{word[2:]}"
    if language in DOTLESS_I and word.startswith("i"):
        return f"İ{word[1:]}"
    return word if word.startswith("µ") else word[:1].title() + word[1:]


def _without_accents(word: regex.Match[str]) -> str:
    letters = _GREEK_HIATUS.sub("\\g<0>\u0308", unicodedata.normalize("NFD", word[0].lower()))
    return unicodedata.normalize("NFC", _GREEK_ACCENT.sub("", letters))
