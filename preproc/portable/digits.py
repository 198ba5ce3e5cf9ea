"""Whether a translation has kept the digits of each of its source's numbers."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

from .numbers import (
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
MONTH = re.compile(r"(?:0?[1-9]|1[0-2]|[１-９]|１[０-２])[月월]")
LETTERS = re.compile("[A-Za-z]*+")


class WrittenNumber(NamedTuple):
    """A number, a date, a time, a range, or a name with digits such as MP3."""

    start: int
    end: int
    numerals: list[Numeral]
    # Each run of digits, in ASCII.
    runs: list[str]
    # Whether it has a unit such as 万 or million, which changes the zeros in another language.
    is_large: bool
    # The letters before the digits of a name, in lower case.
    prefix: str


def find_numbers(text: str, *, without_months: bool = False) -> list[WrittenNumber]:
    numbers: list[WrittenNumber] = []
    for match in NUMBER.finditer(text.translate(SAME_MARKS)) if has_digits(text) else ():
        start, end = match.span()
        if without_months and MONTH.match(text, start):
            continue
        word = match["word"].lower()
        is_large = bool(match["units"] or LARGE_UNIT.match(word) or word.startswith(INDIAN_UNITS))
        numerals, runs = numerals_of(match), re.findall(r"\d+", in_ascii(match[0]))
        done = numbers[-1].end if numbers else 0
        if prefix := LETTERS.findall(text[done:start][::-1])[0][::-1].lower():
            start, end = start - len(prefix), end + len(LETTERS.findall(text[end : end + 20])[0])
        if numbers and (start <= done or text[done:start] in (":", "/", "-", "–")):
            numbers[-1].numerals.extend(numerals)
            numbers[-1].runs.extend(runs)
            numbers[-1] = numbers[-1]._replace(end=max(end, done), is_large=is_large)
        else:
            numbers.append(WrittenNumber(start, end, numerals, runs, is_large, prefix))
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
    for key, number in ours.items():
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
        parts = {key: ours[key].runs for key in ours if key not in kept}
        runs = Counter(map(_without_zero, other.runs))
        keys = [key for key, run in parts.items() if len(run) == 1 and _without_zero(*run) in runs]
        if len(keys) > 1 and Counter(_without_zero(*parts[key]) for key in keys) <= runs:
            kept += keys
            spare.remove(other)
    # The 50 of `50 тысяч` is no wrong 50,000 to be replaced, though its word is not known here.
    lost = [numeral for key in ours if key not in kept for numeral in ours[key].numerals]
    return kept, [other for other in spare if not _may_shorten(other.numerals, lost)]


def _may_shorten(theirs: Sequence[Numeral], ours: Sequence[Numeral]) -> bool:
    return any(
        max(other.values) < max(one.values) and is_scaled(one, other, is_asian=False)
        for one, other in product(ours, theirs)
    )


def _without_zero(run: str) -> str:
    """A day or an hour may gain or lose its leading zero."""
    return run.removeprefix("0") if len(run) == 2 else run


def _is_same(ours: WrittenNumber, theirs: WrittenNumber) -> bool:
    if ours.prefix != theirs.prefix:
        return False
    if ours.runs == theirs.runs:
        return True
    if len(ours.numerals) != len(theirs.numerals) or re.match("0[0-9]{2}", ours.runs[0]):
        return False
    may_scale = ours.is_large or theirs.is_large
    return all(
        one.values & other.values or (may_scale and is_scaled(one, other, is_asian=True))
        for one, other in zip(ours.numerals, theirs.numerals, strict=True)
    )
