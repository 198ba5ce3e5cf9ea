"""The corpora and directions that a split is made of, and how often training draws each."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from preproc.corpus.settings import Temperature, Weight
from preproc.dataset.streams import SOURCE, TARGET
from preproc.errors import PreprocError
from preproc.files.stored.versioned import FileName
from preproc.settings import Count

Key = TypeVar("Key", bound=Hashable)
# An epoch's order is held in memory. So weights may bring it to LARGEST_EPOCH sentences, or to
# MOST_PASSES times the training lines if that is more.
LARGEST_EPOCH, MOST_PASSES = 10**8, 10


class Direction(NamedTuple):
    # A language model has no source.
    source: FileName | None
    target: FileName

    def __str__(self) -> str:
        return "-".join(self.streams.values())

    @property
    def streams(self) -> dict[str, str]:
        """The languages by their roles, such as {"source": "en", "target": "de"}."""
        return {stream: name for stream, name in zip((SOURCE, TARGET), self, strict=True) if name}


class MixturePart(msgspec.Struct, frozen=True, kw_only=True):
    """One corpus in one direction."""

    direction: Direction
    corpus: str
    # The corpus's first line in the files of its split and language pair, from 0.
    start: Count
    lines: Count
    weight: Weight = 1.0
    tag: str | None = None

    @property
    def name(self) -> str:
        return f"{self.direction} {self.corpus}"


class Mixture(msgspec.Struct, frozen=True, kw_only=True):
    temperature: Temperature = 1.0
    # The parts of each split, whose name has no pair: `train`, `valid`, `test1`.
    parts: dict[str, list[MixturePart]]

    def also_for(self, directions: Iterable[Direction]) -> "Mixture":
        """The mixture with these directions too. A missing one gets the opposite one's corpora."""
        lacking = {*directions} - {part.direction for part in self.parts.get("train", ())}
        opposite = {direction[::-1]: direction for direction in lacking}
        parts = {
            split: present
            + [
                replace(part, direction=opposite[part.direction])
                for part in present
                if part.direction in opposite
            ]
            for split, present in self.parts.items()
        }
        return replace(self, parts=parts)


def listed(directions: Iterable[Direction]) -> str:
    """The directions for a message, as in `en-de, de-en`."""
    return ", ".join(map(str, directions))


def balancing_rates(sizes: Mapping[Key, int], temperature: float) -> dict[Key, float]:
    """For each key, how often to take its lines so that shares go by size ** (1 / temperature).

    The total number of lines stays the same.
    """
    if temperature == 1 or len({*sizes.values()} - {0}) < 2:
        return dict.fromkeys(sizes, 1.0)
    flattened = {key: size ** (1 / temperature) for key, size in sizes.items()}
    scale = sum(sizes.values()) / sum(flattened.values())
    return {key: scale * flattened[key] / (size or 1) for key, size in sizes.items()}


def draws_of(parts: Sequence[MixturePart], temperature: float) -> list[int]:
    """The number of sentences that an epoch draws from each part: at least 1, unless it is empty.

    The temperature is applied to the directions' unweighted sizes, so it never dampens a weight.
    """
    sizes = Counter[Direction]()
    for part in parts:
        sizes[part.direction] += part.lines
    rates = balancing_rates(sizes, temperature)
    draws = [part.lines * part.weight * rates[part.direction] for part in parts]
    if sum(draws) > (most := max(LARGEST_EPOCH, MOST_PASSES * sizes.total())):
        raise PreprocError(
            f"with these weights an epoch would have {sum(draws):.3g} sentences, and the most is "
            f"{most:,}; divide them all by one number, which keeps their shares"
        )
    return [max(round(draw), min(part.lines, 1)) for draw, part in zip(draws, parts, strict=True)]
