"""The interface of a step that moves lines into a new split."""

from collections.abc import Sequence

from preproc.steps.interfaces.step import RemovingStep


class Sampler(RemovingStep, frozen=True, kw_only=True):
    """Moves lines into a new valid or test set."""

    into: str = "valid"

    def choose(self, lines: int, split: str) -> Sequence[int]:
        """The ascending numbers, from 0, of the lines that move."""
        raise NotImplementedError
