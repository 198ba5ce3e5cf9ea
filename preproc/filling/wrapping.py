"""Joining the lines of a wrapped text, and sharing its translation out over as many lines."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from preproc.portable.matching.marks import edited
from preproc.portable.matching.matcher import Matcher

# By Unicode's classes for line breaking: Chinese and Japanese, and the scripts of Southeast Asia.
IDEOGRAPH = r"[\p{lb=ID}\p{lb=CJ}ー々]"
UNSPACED = rf"(?:{IDEOGRAPH}|[\p{{lb=SA}}\u3001-\u303f\uff01-\uff60])"
UNSPACED_SEAM = regex.compile(f"{UNSPACED}{UNSPACED}")
# A character that ends a sentence or a clause, with any quotes, brackets and tags after it.
CLOSERS = r"""(?:["'\p{Pe}\p{Pi}\p{Pf}]|</g\d{1,9}>){0,4}"""
STOP = r"[\p{Sentence_Terminal}…]"
PAUSE = r"[\p{Terminal_Punctuation}…—–]"
# Where a line may end. A group's name is the kind of place.
BREAK = regex.compile(
    r"(?<![^ -~])[A-Za-z]++(*SKIP)(*FAIL)|"  # which only saves time
    r"(?<![\s\p{Ps}]|<g\d{1,9}>|(?:^|\s)[«‹¿¡]|^-)"
    rf"(?:(?<={PAUSE}{CLOSERS})(?P<clause> ++|(?<=[\u3001-\u303f\uff01-\uff60])(?=\w))"
    rf"|(?<={UNSPACED})(?P<clause> ++)(?=\p{{lb=SA}})"
    r"|(?P<word> ++|(?<=[\u200b\u0f0b])|(?<=\p{Hiragana})(?=[\p{Han}\p{Katakana}]))"
    rf"|(?<={IDEOGRAPH})(?!(?<=[\p{{Katakana}}ー])\p{{Katakana}})(?=\p{{lb=ID}})(?P<syllable>)"
    # Thai and Lao have vowels that start a syllable, and some that end one.
    r"|(?<=\p{lb=SA})(?<![เ-ไເ-ໄ])(?:(?=[เ-ไເ-ໄ])|(?<=[ะำະຳ])(?=\p{L}))(?P<syllable>)"
    # In Khmer and Burmese, a letter that is neither stacked nor silenced.
    r"|(?<=[\p{Khmer}\p{Myanmar}])(?<![\u17d2\u1039])(?=\p{L}(?!\u1037?[\u103a\u17cb\u1039]))"
    r"(?P<letter>))"
    rf"(?!{PAUSE}|[\s\p{{Pe}}\p{{lb=CJ}}\p{{lb=NS}}ๆ]|[»›%-](?!\w)|</g|\Z)"
)
# How much worse than a clause's end each kind of place is.
PENALTIES = {"clause": 0.0, "word": 1.0, "syllable": 1.5, "letter": 3.0}
# How many places on either side of the ideal one are compared.
REACH = 20
# Finds what any translation copies, such as placeholders, tags and URLs.
find_copied = Matcher().find


class Break(NamedTuple):
    start: int
    end: int
    penalty: float = 0


def unwrapped(lines: Sequence[str]) -> str:
    """The lines as one, with a space between them unless their script has none."""
    return lines[0] + "".join(
        line if UNSPACED_SEAM.match(before[-1:] + line[:1]) else f" {line}"
        for before, line in pairwise(lines)
    )


def share_out(text: str, weights: Sequence[int], pull: float) -> list[str]:
    """The text in a part for each weight, or in fewer if it has too few words. See `cuts`."""
    if len(weights) == 1:
        return [text]
    places = [Break(0, 0), *cuts(text, weights, pull), Break(len(text), len(text))]
    return [text[before.end : after.start] for before, after in pairwise(places)]


def cuts(text: str, weights: Sequence[int], pull: float) -> list[Break]:
    """Where to cut the text into parts whose lengths are in proportion to the weights.

    A cut moves by up to `pull` times a part's mean length to reach a clause's end.
    """
    breaks = _breaks(text)
    count = min(len(breaks), len(weights) - 1)
    chosen, start, first, weight_left = [], 0, 0, sum(weights)
    scale = pull * len(text) / len(weights)
    for index, weight in enumerate(weights[:count]):
        ideal = start + (len(text) - start) * weight / weight_left
        # Each later cut needs a place too.
        stop = len(breaks) - (count - index - 1)
        near = bisect_left(breaks, ideal, first, stop, key=lambda place: place.start)
        _, best = min(
            (abs(breaks[at].start - ideal) + scale * breaks[at].penalty, at)
            for at in range(max(first, near - REACH), min(stop, near + REACH))
        )
        chosen.append(breaks[best])
        start, first, weight_left = breaks[best].end, best + 1, weight_left - weight
    return chosen


def without_code(text: str) -> str:
    """The text with a NUL for each character that a translation copies."""
    return edited(text, ((it.start, it.end, "\0" * len(it.text)) for it in find_copied(text)))


def _breaks(text: str) -> list[Break]:
    words = without_code(text)
    return [
        Break(*match.span(), PENALTIES[match.lastgroup or ""])
        for match in BREAK.finditer(text)
        if match.start() and words[match.start() - 1 : match.start() + 1] != "\0\0"
    ]
