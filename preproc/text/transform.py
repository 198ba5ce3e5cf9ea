"""A transform maps a block of lines to as many lines. Transforms in a row fuse into one pass."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from preproc.native.choice import uses_kernels

# Takes whole lines (valid UTF-8, each ending in LF) and the first line's number, from 0.
Transform = Callable[[bytes, int], bytes]
# How many lines a transform changed, by the reason for the change.
Tally = Counter[str]


class TransformSpec(ABC):
    """Describes a transform to workers: a frozen dataclass with its files' content, not paths."""

    # False for a transform that drops or repeats lines.
    aligned: ClassVar[bool] = True

    @property
    @abstractmethod
    def name(self) -> str:
        """The name in progress bars and messages."""

    @property
    def numbered(self) -> bool:
        """Whether the result depends on a line's place in the file."""
        return False

    @property
    def chunk_size(self) -> int | None:
        """For a slow transform, the bytes that a worker should take, and pass as one block."""
        return None

    def run_options(self, options: Any) -> Any:
        """The engine's `RunOptions`, changed by a transform that needs batches or a device."""
        return options

    @abstractmethod
    def load(self) -> Transform:
        """Build the transform."""

    def load_tallying(self, tally: Tally) -> Transform:
        """Like `load`. A transform that counts its changes overrides this, to add to `tally`."""
        return self.load()


class KernelSpec(TransformSpec):
    """A transform with two implementations, between which the engine chooses."""

    @abstractmethod
    def kernel(self) -> Transform:
        """Build the compiled transform. Import the kernel here, as it may not have been built."""

    @abstractmethod
    def reference(self) -> Transform:
        """Build the same transform from a library, or in plain Python."""

    def load(self) -> Transform:
        return self.kernel() if uses_kernels() else self.reference()


def unnumbered(convert: Callable[[bytes], bytes]) -> Transform:
    """The transform of a function that needs no line numbers."""
    return lambda text, first_line: convert(text)


def fuse(specs: Sequence[TransformSpec], tally: Tally | None = None) -> Transform:
    """Load the specs, and return one transform that applies them in order."""
    transforms = [spec.load_tallying(Tally() if tally is None else tally) for spec in specs]

    def fused(text: bytes, first_line: int) -> bytes:
        for transform in transforms:
            text = transform(text, first_line)
        return text

    return fused
