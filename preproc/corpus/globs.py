"""Wildcards in the names of shards, and telling which shards of two languages belong together."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import translate
from typing import TypeVar

from preproc.errors import PreprocError

WILDCARD = re.compile(r"((?<![^/])\*\*/|\*+|\?|\[!?+\]?+[^\]/]*+\])")
NOT_HIDDEN = r"(?!(?<![^/])\.)"
# The time to match a name grows with each wildcard.
MOST_WILDCARDS = 8

# What a name has in place of each wildcard.
Captures = tuple[str, ...]
File = TypeVar("File")


def has_wildcard(pattern: str) -> bool:
    return bool(WILDCARD.search(pattern))


def matches(pattern: str, names: Iterable[str]) -> dict[Captures, str]:
    """The matching names, keyed by what the wildcards captured.

    As in a shell, a wildcard takes no slash and no hidden file. `**/` is any run of folders.
    """
    pieces = WILDCARD.split(pattern)
    if len(pieces) > 2 * MOST_WILDCARDS + 1:
        raise PreprocError(f"{pattern} has more than {MOST_WILDCARDS} wildcards")
    expression = re.escape(pieces[0])
    for wildcard, after in zip(pieces[1::2], pieces[2::2], strict=True):
        if wildcard == "**/":
            part = r"(?:[^./][^/]*/)*"
        else:
            part = NOT_HIDDEN + (
                "[^/]*" if wildcard[0] == "*" else f"(?!/){translate(wildcard)[:-2]}"
            )
        expression += f"({part}){re.escape(after)}"
    attempts = (re.fullmatch(expression, name) for name in names)
    return {match.groups(): match[0] for match in attempts if match}


def in_pairs(sides: Sequence[Mapping[Captures, File]]) -> list[tuple[File, ...]]:
    """Pair the sides' files whose wildcards captured the same, sorted by the first side's names."""
    for side, other in zip(sides, reversed(sides), strict=True):
        if lonely := sorted(str(side[captures]) for captures in side.keys() - other.keys()):
            raise PreprocError(
                f"{lonely[0]} has no shard in the other language; a wildcard must stand for the "
                "same text on both sides"
            )
    order = sorted(sides[0], key=lambda captures: str(sides[0][captures]))
    return [tuple(side[captures] for side in sides) for captures in order]
