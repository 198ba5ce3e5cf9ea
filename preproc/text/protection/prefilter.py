"""Skipping the lines in which a regular expression cannot match.

Every match of `(https?|ftp)://.*` holds `://`, so only the lines with that literal are searched.
`re` takes about ten nanoseconds a character, and a search for bytes a hundredth of that.
"""

import importlib
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

# The characters that a literal may have. Under IGNORECASE, i, k and s also match letters beyond
# ASCII, and a space may stand for other spaces.
DEPENDABLE = {point for point in range(0x21, 0x7F) if chr(point) not in "iksIKS"}
# A longer literal is no rarer, and weighing all its starts would take quadratic time.
LONGEST_LITERAL = 16


def required_literals(patterns: Iterable[str]) -> frozenset[bytes] | None:
    """Literals such that any match, in lower case, holds one of them. None if none are known."""
    try:
        return _either(map(_required_by, patterns))
    except (ImportError, AttributeError, TypeError, ValueError, RecursionError, re.error):
        return None  # the parser is private to Python, and only saves time


def lines_with(text: bytes, literals: frozenset[bytes] | None) -> Sequence[int]:
    """The indexes of the lines of a block that hold one of the literals, or of all for None."""
    if literals is None:
        return range(text.count(b"\n"))
    if any(literal != literal.upper() for literal in literals):
        text = text.lower()
    indexes = set()
    for literal in literals:
        at = line = counted = 0
        while (at := text.find(literal, at)) >= 0:
            line += text.count(b"\n", counted, at)
            indexes.add(line)
            counted = at = text.index(b"\n", at)
    return sorted(indexes)


@lru_cache(maxsize=16)  # a long list of terms is one pattern, which every pass asks about
def _required_by(pattern: str) -> frozenset[bytes] | None:
    return _required(importlib.import_module("re._parser").parse(pattern))


def _required(sequence: Any) -> frozenset[bytes] | None:
    """`required_literals` for a sequence from `re`'s parser. Of several choices, the rarest."""
    choices: list[frozenset[bytes] | None] = []
    run = b""
    for operation, argument in sequence:
        if operation.name == "LITERAL" and argument in DEPENDABLE:
            run = run[1 - LONGEST_LITERAL :] + bytes([argument]).lower()
            choices.append(frozenset([run]))
            continue
        run = b""
        if operation.name == "SUBPATTERN" or (operation.name.endswith("_REPEAT") and argument[0]):
            choices.append(_required(argument[-1]))
        elif operation.name == "BRANCH":
            choices.append(_either(map(_required, argument[1])))
    return max(
        filter(None, choices), key=lambda literals: min(map(_rarity, literals)), default=None
    )


def _either(choices: Iterable[frozenset[bytes] | None]) -> frozenset[bytes] | None:
    """The literals of alternatives: their union, or None if one of them needs no literal."""
    listed = [*choices]
    return None if None in listed else frozenset().union(*filter(None, listed))


def _rarity(literal: bytes) -> int:
    """A rough measure of how seldom text has the literal: letters count less than signs."""
    return sum(1 if chr(byte).isalpha() or byte in b".,'-" else 3 for byte in literal)
