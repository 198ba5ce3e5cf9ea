"""The `sentencepiece` step."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from preproc.errors import import_extra
from preproc.files.reader import read_bytes, read_lines
from preproc.settings import Count, Names
from preproc.steps.context import LearningInput, Resource, StepContext
from preproc.steps.interface import FileCheck, LineStep
from preproc.text.protection.patterns import PLACEHOLDER
from preproc.text.sentencepiece.learner import learn_pieces
from preproc.text.sentencepiece.segmenter import (
    WORD_START,
    load_piece_decoder,
    load_piece_encoder,
    load_processor,
)
from preproc.text.transform import Transform

# A noncharacter. It stands between the pieces until protected matches, and their spaces, are back.
BETWEEN = "\uffff"


class SentencePiece(LineStep, frozen=True, kw_only=True, tag="sentencepiece"):
    makes_subwords = word_by_word = True
    defined_by_files = handles_protection = True

    size: Annotated[int, msgspec.Meta(ge=1, le=10**7)] = 8000
    algorithm: Literal["unigram", "bpe", "char", "word"] = "unigram"
    coverage: Annotated[float, msgspec.Meta(ge=0.98, le=1)] = 0.9995
    sample: Count = 0
    joint: bool = True
    learn_from: Names = ("train",)
    model: Path | None = None

    def resources(self, context: StepContext) -> Sequence[Resource]:
        import_extra("sentencepiece", "sentencepiece")
        if self.model:
            load_processor(content := read_bytes(self.model), str(self.model))
            return [Resource.copied("model", self.model, content, joint=self.joint)]
        terms = (PLACEHOLDER,) if context.protected else ()

        def make(text: LearningInput) -> bytes:
            lines = (line for path in text.paths for line in read_lines(path, text.options.reading))
            return learn_pieces(
                lines,
                self.size,
                algorithm=self.algorithm,
                coverage=self.coverage,
                terms=terms,
                sample=self.sample,
            )

        key = self.size, self.algorithm, self.coverage, terms, self.sample
        return [Resource("model", make, self.learn_from, joint=self.joint, cache_key=key)]

    def file_checks(self) -> dict[str, FileCheck]:
        return {"model": load_processor}

    def transform(self, context: StepContext) -> Transform:
        if not context.protected:
            return load_piece_encoder(context.files["model"])
        # Each match becomes one piece, with its spaces spelled as word starts.
        encode = context.shield(load_piece_encoder(context.files["model"], BETWEEN))
        start, between = WORD_START.encode(), BETWEEN.encode()
        return lambda text, line: encode(text, line).replace(b" ", start).replace(between, b" ")

    def inverse(self, context: StepContext) -> Transform:
        return load_piece_decoder(context.files["model"])
