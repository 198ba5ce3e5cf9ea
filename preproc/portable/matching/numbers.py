"""Whether two sides state the same numbers, in any digits, separators and grouping."""

import re
import unicodedata
from decimal import Decimal
from itertools import islice, product
from typing import NamedTuple

# The most numbers of a side that are compared, and the most characters of a number.
MOST_NUMBERS, MOST_CHARACTERS = 64, 40
SAME_MARKS = str.maketrans("．·٫，٬’\xa0\u2009\u202f", "...,,'   ")
# The Zawgyi spelling of Burmese has some of its marks at the codes of Shan's digits.
ZAWGYI_MARK = "(?<=[\u1000-\u103f\u1060-\u108f])[\u1090-\u1097]"
# Chinese, Japanese and Korean write 25,000 as 2万5千. Each unit has its power of ten.
UNITS = {"百백": 2, "千천": 3, "万萬만": 4, "亿億억": 8, "兆조": 12}
POWERS = {unit: power for units, power in UNITS.items() for unit in units}
UNIT = f"[{''.join(POWERS)}]"
DIGITS = r"\d+(?:[.,]\d+|[ ']\d{3}(?!\d))*"
NUMBER = re.compile(
    rf"(?=[\d.])(?!{ZAWGYI_MARK})(?P<digits>(?:(?<![^\s(])\.)?{DIGITS})(?P<fraction> ?[¼-¾⅐-⅞])?"
    rf"(?P<units> ?[多余餘]?{UNIT}+(?: ?{DIGITS}{UNIT}+)*(?:{DIGITS})?)?(?= ?(?P<word>[^\W\d]*))"
)
# A number by its characters alone, for the quick comparison.
AS_WRITTEN = re.compile(r"[\d.](?:[.,]?\d)*(?<=\d)")
AFTERNOON = re.compile(r"(?i)(?::\d\d)? ?p\.? ?m\b")
# Thousands, or India's lakhs and crores.
GROUPED = re.compile(r"(?!0)\d{1,3}([., '])(?:\d{2,3}\1)*\d{3}")
DAY_AND_MONTH = re.compile(r"(?:0?[1-9]|[12]\d|3[01])\.(?:0?[1-9]|1[012])")
# The start of "million" and the like in many languages, and their short forms.
LARGE_UNIT = re.compile(r"(?:m|b|tr)il+[ijyh]?[oóõa]|thousand|ми?л+[ијнр][оая]?|(?:[kmb]|[mb]n)$")
# A number before one of these stands for itself: 5 mg is not 5000 of anything.
MEASURE = re.compile(r"(?:[kmµμ]?g|mcg|[mcd]l|[ck]m|[км]?г|мкг|мл|[ск]м)$")
INDIAN_UNITS = "lakh", "crore"
# The scripts of South and Southeast Asia, which have words for 10,000, 100,000 or 10 million.
ASIAN_LETTER = re.compile("[\u0679-\u06d3\u0900-\u109f\u1780-\u17ff]")


class Numeral(NamedTuple):
    """A number as a line writes it."""

    # The values that it may have: 1,234 is 1234 or 1.234.
    values: set[Decimal]
    # Its runs of digits, if several. They may be separate numbers, as in 10.30 for 10:30.
    parts: list[Decimal]
    next_word: str


def numbers_disagree(source: str, target: str) -> bool:
    """Whether each side has a number that the other lacks.

    One such number is not enough, as the other side may spell it out.
    """
    # Most pairs write their numbers alike, and need no parsing.
    if sorted(AS_WRITTEN.findall(source)) == sorted(AS_WRITTEN.findall(target)):
        return False
    ours, theirs = _numbers(source), _numbers(target)
    is_asian = bool(ASIAN_LETTER.search(source) or ASIAN_LETTER.search(target))
    we_differ, they_differ = _has_lone(ours, theirs, is_asian), _has_lone(theirs, ours, is_asian)
    if we_differ == they_differ:
        return we_differ
    # In "0.5 mg for 5 days" against "5 mg for 5 days", the second 5 is what the other side lacks.
    return _repeats_more(theirs, ours) if we_differ else _repeats_more(ours, theirs)


def _repeats_more(ours: list[Numeral], theirs: list[Numeral]) -> bool:
    """Whether the sides have equally many numbers, and ours has one of theirs more often."""

    def count(number: Numeral, side: list[Numeral]) -> int:
        return sum(bool(number.values & other.values) for other in side)

    return len(ours) == len(theirs) and any(
        count(number, ours) > count(number, theirs) > 0 for number in ours
    )


def _has_lone(ours: list[Numeral], theirs: list[Numeral], is_asian: bool) -> bool:
    """Whether our side has a number that nothing on their side accounts for."""
    our_values, their_values = (
        {value for number in side for value in number.values} for side in (ours, theirs)
    )
    their_parts = {
        part for number in theirs if our_values.issuperset(number.parts) for part in number.parts
    }
    return not all(
        number.values & (their_values | their_parts)
        or (number.parts and their_values.issuperset(number.parts))
        or any(is_scaled(number, other, is_asian) for other in theirs)
        for number in ours
    )


def is_scaled(one: Numeral, other: Numeral, is_asian: bool) -> bool:
    """Whether a word such as "million" can make up the difference, in whatever language."""
    words = one.next_word, other.next_word
    if words[0] == words[1]:
        return False
    # 5 million is 50 lakh.
    takes_any_power = any(
        word.startswith(INDIAN_UNITS) or (is_asian and LARGE_UNIT.match(word)) for word in words
    )
    for a, b in product(one.values, other.values):
        (small, word), (large, _) = sorted(zip((a, b), words, strict=True))
        if MEASURE.match(word):
            continue
        power = large.adjusted() - small.adjusted()
        is_large = power >= 3 and large >= (1000 if small >= 1 else 100_000)
        if (takes_any_power or is_large) and small.scaleb(power) == large:
            return True
    return False


def _numbers(line: str) -> list[Numeral]:
    matches = NUMBER.finditer(line if line.isascii() else line.translate(SAME_MARKS))
    return [number for match in islice(matches, MOST_NUMBERS) for number in numerals_of(match)]


def numerals_of(match: re.Match[str]) -> list[Numeral]:
    """The numbers in one match of NUMBER. A date or a time has several."""
    digits, word = in_ascii(match["digits"][:MOST_CHARACTERS]), match["word"].lower()
    if digits == "00":  # as in 8:00
        return []
    values, parts = _values(digits), [*map(Decimal, re.findall(r"\d+", digits))]
    if AFTERNOON.match(match.string, match.end()):
        hour, *minutes = parts
        return [
            Numeral({hour, hour + 12}, [], ""),
            *(Numeral({minute}, [], "") for minute in minutes if minute),
        ]
    is_date = DAY_AND_MONTH.fullmatch(digits) and match.string.startswith(". ", match.end())
    if is_date or not values:  # a longer date, a version or a list has no value
        return [Numeral({part}, [], word) for part in parts]
    if fraction := match["fraction"]:
        values |= {value + Decimal(unicodedata.numeric(fraction[-1])) for value in values}
    if match["units"]:
        values.add(with_units(match[0][:MOST_CHARACTERS]))
    return [Numeral(values, parts if len(parts) > 1 else [], word)]


def in_ascii(text: str) -> str:
    return text if text.isascii() else "".join(str(unicodedata.decimal(c, c)) for c in text)


def _values(digits: str) -> set[Decimal]:
    """The possible values: as a whole number, and with the last mark as a decimal point."""
    readings = [(digits, "")]
    # Nobody writes five as 5,000.
    if (split := re.fullmatch(r"(.*)([.,])(?!000$)(\d+)", digits)) and split[2] not in split[1]:
        readings.append((split[1], split[3]))
    return {
        Decimal(f"0{re.sub('[^0-9]', '', whole)}.{decimals}")
        for whole, decimals in readings
        if not whole or whole.isdecimal() or GROUPED.fullmatch(whole)
    }


def with_units(text: str) -> Decimal:
    """The value of 3千5百万, 35 million: a unit multiplies all before it, back to a larger unit."""
    terms: list[Decimal] = []
    for piece in re.findall(f"{DIGITS}|{UNIT}", in_ascii(text)):
        if piece not in POWERS:
            terms.append(max(_values(piece), default=Decimal(0)))
            continue
        scale, factor = 10 ** POWERS[piece], terms.pop()
        while terms and terms[-1] < scale:
            factor += terms.pop()
        terms.append(factor * scale)
    return sum(terms, Decimal(0))
