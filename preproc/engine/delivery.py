"""Merging each chunk's summary, and getting its text into the outputs."""

from collections.abc import Sequence
from typing import Any

from preproc.engine.executors.executor import Finished
from preproc.engine.stage import Bytes, Stage
from preproc.files.output import Output, write_together


class Delivery:
    """Takes finished chunks in input order, and writes their text in the parent process."""

    def __init__(self, stage: Stage[Any], total: Any, sinks: Sequence[Output]) -> None:
        self._stage = stage
        self._total = total
        self._sinks = sinks

    def add(self, finished: Finished) -> None:
        write_together(self._sinks, self._merged(finished))

    def settle(self) -> None:
        """Wait until the outputs and the total hold every chunk that was added."""

    def _merged(self, finished: Finished) -> Sequence[Bytes]:
        if (decision := self._stage.merge(self._total, finished.summary)) is None:
            return finished.outputs
        outputs, summary = self._stage.revise(finished.outputs, decision)
        self._stage.merge(self._total, summary)
        return outputs
