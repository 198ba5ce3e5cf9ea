"""Encoding the sides of a split as token ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from preproc.engine.stage import Block, Bytes, Stage, Worker
from preproc.errors import LineError
from preproc.text.transform import TransformSpec, fuse
from preproc.text.vocabulary.dictionary import Dictionary


@dataclass
class TokenCounts:
    tokens: int = 0  # with each line's `</s>`
    unknown: int = 0


@dataclass(frozen=True)
class SideEncoding:
    dictionary: Dictionary
    transforms: tuple[TransformSpec, ...] = ()  # applied before encoding


@dataclass(frozen=True)
class EncodeStage(Stage[list[TokenCounts]]):
    """Two outputs for each side: its ids, and its lines' lengths."""

    sides: tuple[SideEncoding, ...]
    native: bool

    @property
    def name(self) -> str:
        return "binarize"

    @property
    def aligned(self) -> bool:
        return False

    @property
    def numbered(self) -> bool:
        return any(spec.numbered for side in self.sides for spec in side.transforms)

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
        self._transforms = [fuse(side.transforms, stage.native) for side in stage.sides]
        self._encoders = [side.dictionary.encoder(stage.native) for side in stage.sides]
        self._unknown = [0] * len(stage.sides)

    def process(self, block: Block) -> Sequence[bytes]:
        outputs: list[bytes] = []
        for side, text in enumerate(block.texts):
            text = self._transforms[side](text, block.first_line)
            ids, lengths, unknown = self._encoders[side](text)
            if len(lengths) != 4 * block.lines:
                raise LineError(0, "a transform changed the number of lines from here on", side)
            outputs += ids, lengths
            self._unknown[side] += unknown
        return outputs

    def summarize(self) -> list[int]:
        unknown, self._unknown = self._unknown, [0] * len(self._unknown)
        return unknown
