"""A recipe's `directions`, and the language pairs whose text they share."""

from collections.abc import Iterable, Sequence

from preproc.corpus.settings import ANY, Directions
from preproc.dataset.mixture import Direction
from preproc.errors import PreprocError, nearest

# In the order of its first direction.
Pair = tuple[str, ...]


def expanded(given: Directions, languages: Sequence[str]) -> tuple[Direction, ...]:
    """With each language in place of ANY, and each direction once."""
    found: list[Direction] = []
    for ends in given:
        for name in ends:
            if name not in (*languages, ANY):
                problem = f"{name!r} is not in `languages`; {nearest(name, languages)}"
                raise PreprocError(f"directions: {problem}")
        sources, targets = (languages if name == ANY else [name] for name in ends)
        own = [Direction(a, b) for a in sources for b in targets if a != b]
        if not own:
            raise PreprocError(f"directions: {'-'.join(ends)} needs two different languages")
        found += own
    return (*dict.fromkeys(found),)


def by_pair(directions: Iterable[Direction]) -> dict[Pair, list[Direction]]:
    pairs: dict[Pair, list[Direction]] = {}
    for direction in directions:
        own = (*filter(None, direction),)
        pairs.setdefault(own[::-1] if own[::-1] in pairs else own, []).append(direction)
    return pairs
