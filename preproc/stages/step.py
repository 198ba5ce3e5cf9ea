"""A line-wise step: one line in, one line out. Steps in a row fuse into one pass."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar

# Takes whole lines (valid UTF-8, each ending in LF) and the first one's place in the file.
Transform = Callable[[bytes, int], bytes]


class Step(ABC):
    """A frozen, picklable dataclass that holds its resources' content, not their paths."""

    name: ClassVar[str]

    @property
    def numbered(self) -> bool:
        """Whether the result depends on a line's place in the file."""
        return False

    @abstractmethod
    def load(self, native: bool) -> Transform:
        """Build the transform, from the kernels or from the reference libraries."""


def anywhere(convert: Callable[[bytes], bytes]) -> Transform:
    """The transform of a function that does not care where its lines come from."""
    return lambda text, first_line: convert(text)


def fuse(steps: Sequence[Step], native: bool) -> Transform:
    transforms = [step.load(native) for step in steps]

    def fused(text: bytes, first_line: int) -> bytes:
        for transform in transforms:
            text = transform(text, first_line)
        return text

    return fused
