import random
import re

import pytest

from preproc.text.lines import join_lines
from preproc.text.protection.prefilter import lines_with, required_literals
from tests.strategies import random_lines


@pytest.mark.parametrize(
    ("pattern", "signs"),
    [
        (r"\w+@\w+\.\w+", {b"@"}),
        (r"(https?://|WWW\.)\S+", {b"://", b"www."}),
        (r"(ab)+c?", {b"ab"}),
        (r"a*|b", None),
        (r"(?!x)[ab]", None),
    ],
)
def test_signs(pattern, signs):
    assert required_literals([pattern]) == signs


def test_no_matching_line_is_missed():
    chance = random.Random(0)
    lines = random_lines(chance, 300, [*"abABsSkKſ\u212aİ/ "], longest=6)
    parts = [
        *"abAsk/| ",
        "a?",
        "b*",
        "/+",
        "(a|b/)",
        "(a|)",
        "(?=a)",
        "(?<!b)",
        "(ab){0,2}",
        "[ab]",
    ]
    for pattern in random_lines(chance, 500, parts, longest=5):
        matching = {n for n, line in enumerate(lines) if re.search(pattern, line, re.IGNORECASE)}
        assert matching <= set(lines_with(join_lines(lines), required_literals([pattern]))), pattern
