"""A transform maps a block of lines to as many lines. Transforms in a row fuse into one pass."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

# Takes whole lines (valid UTF-8, each ending in LF) and the first one's place in the file.
Transform = Callable[[bytes, int], bytes]
# How many lines a transform changed, for each of its own reasons.
Tally = Counter[str]


class TransformSpec(ABC):
    """Describes a transform to workers: a frozen dataclass with its files' content, not paths."""

    # False for the one that selects lines, and so changes how many there are.
    aligned: ClassVar[bool] = True

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    def numbered(self) -> bool:
        """Whether the result depends on a line's place in the file."""
        return False

    @property
    def chunk_size(self) -> int | None:
        """A slow transform says how many bytes a worker should take, and gets them as one block."""
        return None

    def run_options(self, options: Any) -> Any:
        """The engine's `RunOptions`, changed by a transform that needs batches or a device."""
        return options

    @abstractmethod
    def load(self) -> Transform:
        """Build the transform, from the kernels if `uses_kernels()`, or else from the libraries."""

    def load_tallying(self, tally: Tally) -> Transform:
        """Override this too in a transform that counts what it changes."""
        return self.load()


def unnumbered(convert: Callable[[bytes], bytes]) -> Transform:
    """The transform of a function that needs no line numbers."""
    return lambda text, first_line: convert(text)


def fuse(specs: Sequence[TransformSpec], tally: Tally | None = None) -> Transform:
    transforms = [spec.load_tallying(Tally() if tally is None else tally) for spec in specs]

    def fused(text: bytes, first_line: int) -> bytes:
        for transform in transforms:
            text = transform(text, first_line)
        return text

    return fused
