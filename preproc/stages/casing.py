"""Lowercasing and truecasing as steps, and learning a truecasing model."""

from collections.abc import Sequence
from dataclasses import dataclass

from preproc import messages
from preproc.engine.options import RunOptions
from preproc.engine.runner import run
from preproc.files.paths import StrPath
from preproc.files.reader import parse_file
from preproc.stages.lines import LineStage
from preproc.stages.step import Step, Transform, anywhere
from preproc.text.casing import truecase_model, truecaser
from preproc.text.casing.lowercaser import load_lowercaser
from preproc.text.counts import merged


@dataclass(frozen=True)
class Lowercase(Step):
    name = "lowercase"

    def load(self, native: bool) -> Transform:
        return anywhere(load_lowercaser(native))


@dataclass(frozen=True)
class Truecase(Step):
    name = "truecase"

    model: bytes  # from `learn_truecaser` or `read_truecaser`
    asr: bool = False  # the input's own case means nothing

    def load(self, native: bool) -> Transform:
        return anywhere(truecaser.load_truecaser(self.model, self.asr, native))


@dataclass(frozen=True)
class Detruecase(Step):
    name = "detruecase"

    headline: bool = False

    def load(self, native: bool) -> Transform:
        return anywhere(truecaser.load_detruecaser(self.headline, native))


@dataclass(frozen=True)
class _KeepEvidence(Step):
    name = "train-truecase"

    first_tokens: bool

    def load(self, native: bool) -> Transform:
        return anywhere(truecase_model.load_evidence(self.first_tokens, native))


def learn_truecaser(
    paths: Sequence[StrPath], options: RunOptions, first_tokens: bool = False
) -> bytes:
    """Return Moses' model file for tokenized text."""
    stage = LineStage((_KeepEvidence(first_tokens),), options.native, counts=True, writes=False)
    counts = [run(stage, [path], [], options).total for path in paths]
    return truecase_model.format_model(merged(counts, options.native).items())


def read_truecaser(path: StrPath) -> bytes:
    model = parse_file(path, truecase_model.checked_model)
    if not model.strip():
        messages.warn(f"the truecasing model {path} is empty, so no word's case is known")
    return model
