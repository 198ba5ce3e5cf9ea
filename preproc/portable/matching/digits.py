"""Whether a translation has kept the digits of each of its source's numbers."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

from ..words import compiled, has_unspaced
from .numbers import (
    ASIAN_LETTER,
    INDIAN_UNITS,
    LARGE_UNIT,
    MOST_CHARACTERS,
    NUMBER,
    SAME_MARKS,
    UNIT,
    Numeral,
    in_ascii,
    is_scaled,
    numerals_of,
    with_units,
)

has_digits = re.compile(r"\d").search
# Other languages have a name for the 3 of 3月.
MONTH = re.compile(r"(?:0?[1-9]|1[0-2]|[１-９]|１[０-２]) ?[月월]")
# An era's year beside the Western one is the same year again: 1990年（平成2年）, 平成2年（1990年）.
ERA_YEAR = compiled(
    r"(?<=\d{3}年 ?[（(]\p{Han}{2,4})\d\d?年|(?<=\p{Han}{2})\d\d?年 ?[（(]\d{3,4}年"
)
MONTHS = {*map(str, range(1, 13))}
# The letters of a name such as MP3 or SHA-1, searched for from its digits backwards.
PREFIX = compiled(r"(?r)(?<!\p{Latin})(?P<letters>[A-Za-z]{1,3}+)(?P<gap>[- ])?").match
SUFFIX = re.compile("[A-Za-z]{0,20}")
# How words for a thousand and more begin, besides those that LARGE_UNIT knows.
SCALE_WORD = re.compile(
    r"(?i) ?(?:тыс|тис|хил|хиљ|мл[нр]|tis[ií][cć]|tys|tūkst|t[au]+s[ei]n|duizend|tuha[tn]|ezer"
    r"|(?:mil|mila|mille|mii|bin|mio|mrd|ml[nd])\b|ribu|juta|nghìn|ngàn|triệu|tỷ|χιλι[αά]δ|εκατομ"
    r"|[أا]لف|آلاف|هزار|م[یي]?لا?[یي]|אל[ףפ]|מילי|हज़?ार|लाख|करोड़|मिलियन|พัน|หมื่น|แสน|ล้าน)"
)
IMPERIAL_UNIT = re.compile(
    "inch(?:es)?|f[eo]{2}t|ft|(?:yard|mile|acre|pound|lb|ounce|gallon|pint)s?|oz|mph|fahrenheit"
)


class WrittenNumber(NamedTuple):
    """A number, a date, a time, a range, or a name with digits such as MP3."""

    start: int
    end: int
    numerals: list[Numeral]
    # Each run of digits, in ASCII.
    runs: list[str]
    # Whether it has a unit such as 万 or million, which changes the zeros in another language.
    is_large: bool
    # The letters of a name such as MP3, in lower case, and whether they touch its digits.
    letters: str
    is_name: bool
    has_slash: bool = False


def find_numbers(text: str, *, is_source: bool = False) -> list[WrittenNumber]:
    """A source's `40 тысяч` may become 40,000. The reverse loses digits, and is not accepted."""
    numbers: list[WrittenNumber] = []
    for match in NUMBER.finditer(text.translate(SAME_MARKS)) if has_digits(text) else ():
        start, end = match.span()
        if is_source and (MONTH.match(text, start) or ERA_YEAR.match(text, start)):
            continue
        word = match["word"].lower()
        is_large = bool(match["units"] or LARGE_UNIT.match(word) or word.startswith(INDIAN_UNITS))
        is_large |= is_source and bool(SCALE_WORD.match(text, end))
        numerals, runs = numerals_of(match), re.findall(r"\d+", in_ascii(match[0]))
        done = numbers[-1].end if numbers else 0
        prefix = PREFIX(text, done, start)
        letters, is_name = (prefix["letters"].lower(), not prefix["gap"]) if prefix else ("", False)
        if is_name:
            start, end = start - len(letters), end + len(SUFFIX.findall(text, end, end + 20)[0])
        if numbers and (start <= done or text[done:start] in (":", "/", "-", "–")):
            numbers[-1].numerals.extend(numerals)
            numbers[-1].runs.extend(runs)
            numbers[-1] = numbers[-1]._replace(
                end=max(end, done), is_large=is_large, has_slash=text[done:start] == "/"
            )
        else:
            numbers.append(WrittenNumber(start, end, numerals, runs, is_large, letters, is_name))
    return numbers


def in_plain_digits(text: str) -> str:
    """The number as any language may write it: ١٩٨٧ as 1987, and 5万 as 50000."""
    whole = NUMBER.fullmatch(text.translate(SAME_MARKS))
    if whole and re.search(UNIT, text) and len(text) <= MOST_CHARACTERS:
        return f"{with_units(whole[0]).normalize():f}"
    return in_ascii(text).translate(str.maketrans("．，٫٬", ".,.,"))


def compare_numbers(
    ours: Mapping[str, WrittenNumber], theirs: Sequence[WrittenNumber]
) -> tuple[list[str], list[WrittenNumber]]:
    """The keys of the source's numbers that are kept, and the translation's that keep none."""
    spare, kept = [*theirs], []
    for key, number in sorted(ours.items(), key=lambda item: not item[1].is_name):
        if same := next((other for other in spare if _is_same(number, other)), None):
            spare.remove(same)
            kept.append(key)
    # The runs of a date or a range may part or come together: 3/5/2020 and 2020年3月5日.
    for key, number in ours.items():
        wanted = Counter(map(_without_zero, number.runs))
        runs = Counter(_without_zero(run) for other in spare for run in other.runs)
        if key not in kept and len(number.runs) > 1 and wanted <= runs:
            kept.append(key)
            for other in [*spare]:
                if used := wanted & Counter(map(_without_zero, other.runs)):
                    wanted -= used
                    spare.remove(other)
    for other in [*spare]:
        runs, keys = Counter(map(_without_zero, other.runs)), []
        for key in (key for key in ours if key not in kept and len(ours[key].runs) == 1):
            if runs[run := _without_zero(*ours[key].runs)]:
                runs[run] -= 1
                keys.append(key)
        # So may a month's name become part of a date: November 6 and 6/11.
        has_month = other.has_slash and runs.total() == 1 and max(+runs) in MONTHS
        if len(keys) > 1 or (keys and has_month):
            kept += keys
            spare.remove(other)
    # The 50 of `50 тысяч` is no wrong 50,000 to be replaced, though its word is not known here.
    lost = [numeral for key in ours if key not in kept for numeral in ours[key].numerals]
    return kept, [
        other
        for other in spare
        if not _may_shorten(other.numerals, lost) and not _may_convert(other.numerals, lost)
    ]


def _may_convert(theirs: Sequence[Numeral], ours: Sequence[Numeral]) -> bool:
    """The 2 of `2 inches` must not replace the 5 of `5 cm`."""
    return any(
        bool(IMPERIAL_UNIT.fullmatch(one.next_word))
        != bool(IMPERIAL_UNIT.fullmatch(other.next_word))
        for one, other in product(ours, theirs)
    )


def _may_shorten(theirs: Sequence[Numeral], ours: Sequence[Numeral]) -> bool:
    return any(
        max(other.values) < max(one.values) and is_scaled(one, other, is_asian=False)
        for one, other in product(ours, theirs)
    )


def _without_zero(run: str) -> str:
    """A day or an hour may gain or lose its leading zero."""
    return run.removeprefix("0") if len(run) == 2 else run


def _is_same(ours: WrittenNumber, theirs: WrittenNumber) -> bool:
    if ours.is_name and ours.letters != theirs.letters:
        return False
    if ours.runs == theirs.runs:
        return True
    if len(ours.numerals) != len(theirs.numerals) or re.match("0[0-9]{2}", ours.runs[0]):
        return False
    may_scale = ours.is_large or theirs.is_large
    return all(
        one.values & other.values or (may_scale and is_scaled(one, other, _is_asian(one, other)))
        for one, other in zip(ours.numerals, theirs.numerals, strict=True)
    )


def _is_asian(one: Numeral, other: Numeral) -> bool:
    """Whether a unit may be any power of ten: 5 million is 50 लाख, but not 50 Millionen."""
    words = one.next_word + other.next_word
    return bool(ASIAN_LETTER.search(words) or has_unspaced(words))
