"""Encoding the sides of a split as fairseq's .bin and .idx files."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from preproc.dataset.index import write_index
from preproc.engine.options import RunOptions
from preproc.engine.runner import Outcome, run
from preproc.engine.stage import Block, Bytes, Stage, Worker
from preproc.errors import LineError
from preproc.files.paths import StrPath, remove_if_present
from preproc.stages.step import Step, fuse
from preproc.text.dictionary import Dictionary


@dataclass
class TokenCounts:
    tokens: int = 0  # with each line's `</s>`
    unknown: int = 0


@dataclass(frozen=True)
class Side:
    dictionary: Dictionary
    steps: tuple[Step, ...] = ()  # applied before encoding


@dataclass(frozen=True)
class EncodeStage(Stage[list[TokenCounts]]):
    """Two outputs for each side: its ids, and its lines' lengths."""

    sides: tuple[Side, ...]
    native: bool

    @property
    def name(self) -> str:
        return "binarize"

    @property
    def aligned(self) -> bool:
        return False

    @property
    def numbered(self) -> bool:
        return any(step.numbered for side in self.sides for step in side.steps)

    def load(self) -> Worker:
        return _EncodeWorker(self)

    def new_total(self) -> list[TokenCounts]:
        return [TokenCounts() for _ in self.sides]

    def merge(
        self, total: list[TokenCounts], summary: Any, outputs: Sequence[Bytes]
    ) -> Sequence[Bytes]:
        for counts, side, ids, unknown in zip(
            total, self.sides, outputs[::2], summary, strict=True
        ):
            counts.tokens += len(ids) // side.dictionary.id_bytes
            counts.unknown += unknown
        return outputs


class _EncodeWorker(Worker):
    def __init__(self, stage: EncodeStage) -> None:
        self._transforms = [fuse(side.steps, stage.native) for side in stage.sides]
        self._encoders = [side.dictionary.encoder(stage.native) for side in stage.sides]
        self._unknown = [0] * len(stage.sides)

    def process(self, block: Block) -> Sequence[bytes]:
        outputs: list[bytes] = []
        for side, text in enumerate(block.texts):
            text = self._transforms[side](text, block.first_line)
            ids, lengths, unknown = self._encoders[side](text)
            if len(lengths) != 4 * block.lines:
                raise LineError(0, "a step changed the number of lines from here on", side)
            outputs += ids, lengths
            self._unknown[side] += unknown
        return outputs

    def summarize(self) -> list[int]:
        unknown, self._unknown = self._unknown, [0] * len(self._unknown)
        return unknown


def binarize_split(
    inputs: Sequence[StrPath], sides: Sequence[Side], prefixes: Sequence[str], options: RunOptions
) -> Outcome[list[TokenCounts]]:
    """Write `PREFIX.bin` and `PREFIX.idx` for each input. The inputs must be equally long."""
    outputs = [f"{prefix}.{suffix}" for prefix in prefixes for suffix in ("bin", "lengths")]
    outcome = run(EncodeStage(tuple(sides), options.native), inputs, outputs, options)
    for prefix, side in zip(prefixes, sides, strict=True):
        try:
            write_index(f"{prefix}.idx", f"{prefix}.lengths", side.dictionary.id_bytes)
        finally:
            remove_if_present(f"{prefix}.lengths")
    return outcome
