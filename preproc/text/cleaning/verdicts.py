"""A judge gives each pair of a block a verdict: a byte, which is 0 or the number of a reason."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

KEPT = 0

# Takes a block of lines for each side.
Judge = Callable[[Sequence[bytes]], bytearray]


class JudgeSpec(ABC):
    """Describes a judge to workers, as a `TransformSpec` does a transform."""

    # Whether the last reason goes to each pair that repeats a kept one, which no worker can know.
    dedup: bool

    @property
    def name(self) -> str:
        return "clean"

    @property
    @abstractmethod
    def chunk_size(self) -> int: ...

    @abstractmethod
    def reasons(self, sides: int) -> Sequence[str]:
        """The names of verdicts 1, 2 and so on."""

    @abstractmethod
    def load(self, sides: int, native: bool) -> Judge: ...
