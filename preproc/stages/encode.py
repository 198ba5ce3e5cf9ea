"""Encoding the sides of a split as token ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from preproc.engine.stage import Block, Bytes, GatheringWorker, Stage, Worker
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

    name = "binarize"
    aligned = False

    sides: tuple[SideEncoding, ...]
    native: bool

    @property
    def numbered(self) -> bool:
        return any(spec.numbered for side in self.sides for spec in side.transforms)

    def load(self) -> Worker:
        transforms = [fuse(side.transforms, self.native) for side in self.sides]
        encoders = [side.dictionary.encoder(self.native) for side in self.sides]

        def encode(block: Block, unknown: list[int]) -> list[bytes]:
            outputs: list[bytes] = []
            for side, text in enumerate(block.texts):
                ids, lengths, lacking = encoders[side](transforms[side](text, block.first_line))
                if len(lengths) != 4 * block.lines:
                    raise LineError(0, "a transform changed the number of lines from here on", side)
                outputs += ids, lengths
                unknown[side] += lacking
            return outputs

        return GatheringWorker(encode, lambda: [0] * len(self.sides))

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
