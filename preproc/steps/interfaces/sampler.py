"""The interface of a step that moves lines into a new split."""

from collections.abc import Sequence

from preproc.steps.interfaces.step import RemovingStep


class Sampler(RemovingStep, frozen=True, kw_only=True):
    """Moves lines into a new valid or test set."""

    # The name of the new split.
    into: str = "valid"

    def choose(self, lines: int, split: str) -> Sequence[int]:
        """Which of the split's `lines` move: their numbers from 0, in ascending order."""
        raise NotImplementedError
