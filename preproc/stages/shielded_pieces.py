"""SentencePiece with protected text: each match is one piece, with its spaces spelled as `▁`."""

from dataclasses import dataclass, replace

from preproc.stages.pieces import WORD_START
from preproc.stages.shielded import Shielded
from preproc.stages.step import Step, Transform

# A noncharacter. It stands between the pieces until the matches, and their spaces, are back.
BETWEEN = "\uffff".encode()


@dataclass(frozen=True)
class ShieldedPieces(Step):
    name = "sentencepiece"

    shielded: Shielded

    def load(self, native: bool) -> Transform:
        encode = replace(self.shielded, step=_WithoutSpaces(self.shielded.step)).load(native)
        start = WORD_START.encode()
        return lambda text, line: encode(text, line).replace(b" ", start).replace(BETWEEN, b" ")


@dataclass(frozen=True)
class _WithoutSpaces(Step):
    name = "sentencepiece"

    step: Step

    def load(self, native: bool) -> Transform:
        encode = self.step.load(native)
        return lambda text, line: encode(text, line).replace(b" ", BETWEEN)
