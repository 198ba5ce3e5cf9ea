"""A recipe's `directions`, and the language pairs whose text they share."""

from collections.abc import Iterable, Sequence

from preproc.corpus.settings import ANY, Directions
from preproc.dataset.mixture import Direction
from preproc.errors import PreprocError, nearest

# Two languages, in the order of the first direction between them. A language model has one.
Pair = tuple[str, ...]


def expanded(patterns: Directions, languages: Sequence[str]) -> tuple[Direction, ...]:
    """The distinct directions, with `*` replaced by every other language."""
    directions: list[Direction] = []
    for ends in patterns:
        for name in ends:
            if name not in (*languages, ANY):
                problem = f"{name!r} is not in `languages`; {nearest(name, languages)}"
                raise PreprocError(f"directions: {problem}")
        sources, targets = (languages if name == ANY else [name] for name in ends)
        matching = [Direction(a, b) for a in sources for b in targets if a != b]
        if not matching:
            raise PreprocError(f"directions: {'-'.join(ends)} needs two different languages")
        directions += matching
    return (*dict.fromkeys(directions),)


def by_pair(directions: Iterable[Direction]) -> dict[Pair, list[Direction]]:
    """Group the directions: en-de and de-en both go under ("en", "de")."""
    pairs: dict[Pair, list[Direction]] = {}
    for direction in directions:
        pair = (*filter(None, direction),)
        pairs.setdefault(pair[::-1] if pair[::-1] in pairs else pair, []).append(direction)
    return pairs
