"""Keyboard accelerators, as in `&File` and `Sa_ve`: taken out for the model, and put back."""

from collections.abc import Sequence

import regex

from preproc.filling.wrapping import IDEOGRAPH, without_code

# What looks like a marker and is none: an entity, or a doubled marker.
NO_MARKER = regex.compile(r"&#?\w++;|&&|__")
MARKER = regex.compile(r"[&_](?=[\p{L}\d])")
# `_Open`, but not `_exit()` or `_POSIX`.
BEFORE_WORD = regex.compile(r"(?<![\w/.$*=-])[&_](?!\p{Lu}{3})[\p{L}\d][\p{L}']*+(?![\w(=])")
# `Sa_ve` and `e&xit`, but not `R&D` or `pg_dump`.
IN_WORD = regex.compile(r"(?:(?<=(?<![^\s\0])\p{Lu}[\p{Ll}-]{0,20})_|(?<=\p{L})&)\p{Ll}++(?![\w=])")
# `Zoom i_n`, in a short label of a catalog that has the habit.
IN_ANY_WORD = regex.compile(r"(?<=(?<![^\s\0])[\p{L}-]{1,20})[&_]\p{Ll}++(?![\w=(])")
# The share of a catalog's msgids with a marker before a capital that shows the habit.
HABIT = 0.01
LONGEST_LABEL = 120
# Without that habit, a text of more words is no label.
MOST_WORDS = 5
# Chinese, Japanese and Korean keep the source's key, in brackets before a label's last marks.
HAS_NO_KEYS = regex.compile(rf"{IDEOGRAPH}|\p{{Hangul}}")
LAST_MARKS = regex.compile(r"[\s.…:：]*+\Z")


class Accelerators:
    def __init__(self, msgids: Sequence[str]) -> None:
        words = [BEFORE_WORD.search(text) for text in msgids if "&" in text or "_" in text]
        markers = [word[0][0] for word in words if word and word[0][1].isupper()]
        self._habits = {it for it in {*markers} if markers.count(it) >= HABIT * len(msgids)}

    def removed(self, label: str) -> tuple[str, str]:
        """The label without its marker, and the marker with its key: `Save` and `_v`."""
        words = _words_of(label) if len(label) <= LONGEST_LABEL else ""
        markers = [match.start() for match in MARKER.finditer(words)]
        if len(markers) != 1:
            return label, ""
        (at,) = markers
        has_habit, is_short = label[at] in self._habits, label.count(" ") < MOST_WORDS
        is_label = label.lstrip("&_")[0].isupper() and (has_habit or is_short)
        in_word = IN_ANY_WORD if has_habit and is_short else IN_WORD
        if (BEFORE_WORD.match(words, at) and (has_habit or is_label)) or (
            is_label and in_word.match(words, at)
        ):
            return label[:at] + label[at + 1 :], label[at : at + 2]
        return label, ""


def with_accelerator(label: str, accelerator: str) -> str:
    """Mark the same key, best at a word's start, or else the first letter."""
    if not accelerator or not label:
        return label
    marker, key = accelerator[0], accelerator[1]
    words = _words_of(label)
    if not HAS_NO_KEYS.search(words):
        for place in rf"(?i)\b{key}", f"(?i){key}", r"\p{L}":
            if found := regex.search(place, words):
                return label[: found.start()] + marker + label[found.start() :]
    return LAST_MARKS.sub(lambda end: f"({marker}{key.upper()}){end[0]}", label, count=1)


def _words_of(label: str) -> str:
    """The label with a NUL for each character of its code."""
    return NO_MARKER.sub(lambda code: "\0" * len(code[0]), without_code(label))
