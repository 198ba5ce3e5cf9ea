"""Reading and checking a user's protected patterns."""

import re
from itertools import accumulate

from preproc.errors import LineError, PreprocError
from preproc.text.lines import split_lines

# What a shielded transform sees in place of a match. This rare ideograph is a printable letter
# without case, so no rule of Moses touches it.
PLACEHOLDER = "\U0002a6d6"
# `re` recurses, so a deeper pattern might pass the check and then fail in a worker.
MAX_GROUP_DEPTH = 200


def check_patterns(patterns: tuple[str, ...], what: str) -> None:
    """Refuse a faulty pattern, in a message that begins with `what`."""
    for pattern in patterns:
        if fault := fault_of(pattern):
            raise PreprocError(f"{what}: {fault}")


def fault_of(pattern: str) -> str | None:
    """What is wrong with a user's regular expression, if anything."""
    # Without escapes and character classes, each bracket that is left belongs to a group.
    bare = re.sub(r"(?s)\\.|\[\^?+\]?+(?:\\.|[^]\\])*+\]?", "", pattern)
    depths = accumulate(1 if bracket == "(" else -1 for bracket in re.findall("[()]", bare))
    try:
        if max(depths, default=0) > MAX_GROUP_DEPTH:
            raise RecursionError
        re.compile(pattern)
    except RecursionError:
        problem = f"its groups nest more than {MAX_GROUP_DEPTH} deep"
    except (re.error, OverflowError, ValueError) as error:
        too_large = isinstance(error, OverflowError) or "digits" in str(error)
        problem = "a number in it is too large" if too_large else str(error)
    else:
        return None
    return f"{pattern!r} is no regular expression: {problem}"


def parse_patterns(text: bytes) -> tuple[str, ...]:
    """The patterns of a file that has a regular expression on each line."""
    lines = [line.strip() for line in split_lines(text)]
    for index, line in enumerate(lines):
        if fault := fault_of(line):
            raise LineError(index, fault)
    return tuple(filter(None, lines))
