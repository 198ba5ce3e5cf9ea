"""The detokenizer as a step."""

from dataclasses import dataclass

from preproc.stages.step import Step, Transform, anywhere
from preproc.text.moses.detokenizer import load_detokenizer


@dataclass(frozen=True)
class Detokenize(Step):
    name = "detokenize"

    language: str
    unescape: bool = True

    def load(self, native: bool) -> Transform:
        return anywhere(load_detokenizer(self.language, self.unescape, native))
