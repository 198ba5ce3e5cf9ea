"""Encoding the sides of a split as token ids."""

from dataclasses import dataclass

from preproc.engine.stage import Block, GatheringWorker, Stage, Worker
from preproc.errors import LineError
from preproc.text.transform import TransformSpec, fuse
from preproc.text.vocabulary.dictionary import Dictionary


@dataclass
class TokenCounts:
    tokens: int = 0  # with each line's `</s>`
    unknown: int = 0


@dataclass(frozen=True)
class SideEncoding:
    """How one side's text becomes ids."""

    dictionary: Dictionary
    transforms: tuple[TransformSpec, ...] = ()  # applied before encoding


@dataclass(frozen=True)
class EncodeStage(Stage[list[TokenCounts]]):
    """Encodes each input, and counts its tokens.

    If `writes`, each side has two outputs: its ids, and each line's length in four bytes.
    """

    name = "binarize"
    aligned = False

    sides: tuple[SideEncoding, ...]
    writes: bool = True

    @property
    def numbered(self) -> bool:
        return any(spec.numbered for side in self.sides for spec in side.transforms)

    def load(self) -> Worker:
        transforms = [fuse(side.transforms) for side in self.sides]
        encoders = [side.dictionary.encoder() for side in self.sides]

        def encode(block: Block, counts: list[TokenCounts]) -> list[bytes]:
            outputs: list[bytes] = []
            for side, text in enumerate(block.texts):
                ids, lengths, unknown = encoders[side](transforms[side](text, block.first_line))
                if len(lengths) != 4 * block.lines:
                    raise LineError(0, "a transform changed the number of lines from here on", side)
                outputs += ids, lengths
                counts[side].tokens += len(ids) // self.sides[side].dictionary.id_bytes
                counts[side].unknown += unknown
            return outputs if self.writes else []

        return GatheringWorker(encode, self.new_total)

    def new_total(self) -> list[TokenCounts]:
        return [TokenCounts() for _ in self.sides]

    def merge(self, total: list[TokenCounts], summary: list[TokenCounts]) -> None:
        for counts, chunk in zip(total, summary, strict=True):
            counts.tokens += chunk.tokens
            counts.unknown += chunk.unknown
