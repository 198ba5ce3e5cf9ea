"""The `sentencepiece` step."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from preproc.corpus.download.hub import local_file
from preproc.files.reading.reader import read_bytes
from preproc.settings import Count, Names
from preproc.steps.context import LearningInput, Resource, StepContext
from preproc.steps.interfaces.line import FileCheck
from preproc.steps.interfaces.subword import SubwordStep
from preproc.text.protection.patterns import PLACEHOLDER
from preproc.text.sentencepiece.encoding.segmenter import DecoderSpec, EncoderSpec, check_model
from preproc.text.sentencepiece.options import (
    LOSSLESS_BYTE_FALLBACK,
    LOSSLESS_NORMALIZATION,
    MAX_SIZE,
    MIN_COVERAGE,
    Algorithm,
    LearningOptions,
    Normalization,
    as_symbols,
    check_symbol,
)
from preproc.text.sentencepiece.spelling import as_byte_pieces
from preproc.text.transform import Transform
from preproc.text.vocabulary.dictionary import SPECIALS, Dictionary, Lexicon
from preproc.upgrade import upgraded

# The recipe's key for each option that a message may name.
KEYS = {
    "vocab_size": "size",
    "character_coverage": "coverage",
    "input_sentence_size": "sample",
    "user_defined_symbols": "symbols",
}
# The keys that are refused beside `model`, since a user might expect them to change it.
LEARNING_KEYS = ("normalization", "byte_fallback", "split_digits", "symbols")
# How a model that has no piece for the placeholder of protected text writes it.
PLACEHOLDER_AS_BYTES = " ".join(as_byte_pieces(PLACEHOLDER)).encode()


class Sentencepiece(SubwordStep, frozen=True, kw_only=True, tag="sentencepiece"):
    handles_protection = True
    sampling_key = "sentencepiece_alpha"
    library = "sentencepiece"

    # "auto" is the library's default size, or as many pieces as a small text gives.
    size: Annotated[int, msgspec.Meta(ge=1, le=MAX_SIZE)] | Literal["auto"] = "auto"
    algorithm: Algorithm = LearningOptions.model_type
    coverage: Annotated[float, msgspec.Meta(ge=MIN_COVERAGE, le=1)] = (
        LearningOptions.character_coverage
    )
    normalization: Normalization = LOSSLESS_NORMALIZATION
    byte_fallback: bool = LOSSLESS_BYTE_FALLBACK
    split_digits: bool = False
    symbols: tuple[str, ...] = ()
    # The number of lines to learn from, or 0 for all.
    sample: Count = 0
    joint: bool = True
    learn_from: Names = ("train",)
    model: Path | None = None

    def __post_init__(self) -> None:
        if self.model and (keys := self.shown_settings().keys() & LEARNING_KEYS):
            raise ValueError(f"`{min(keys)}` is for learning, and cannot change a supplied `model`")
        for symbol in self.symbols:
            check_symbol(symbol, "`symbols`")
            if symbol in SPECIALS:
                raise ValueError(f"`symbols` cannot hold {symbol}, which data-bin keeps for itself")

    @property
    def lowercases(self) -> bool:  # type: ignore[override]
        return self.normalization.endswith("_cf")

    @property
    def keeps_lines_apart(self) -> bool:  # type: ignore[override]
        return not self.model and self.normalization == LOSSLESS_NORMALIZATION

    def cache_key(self, context: StepContext) -> object:
        """The settings only say how to learn, and the learned model is hashed anyway."""
        return self.kind, context.escaped

    def resources(self, context: StepContext) -> Sequence[Resource]:
        if self.model:
            path = Path(local_file(self.model))
            content = check_model(read_bytes(path), str(self.model))
            return [Resource.copied("model", path, content, joint=self.joint)]
        placeholder = (PLACEHOLDER,) if context.protected else ()
        learning = LearningOptions(
            vocab_size=LearningOptions.vocab_size if self.size == "auto" else self.size,
            hard_vocab_limit=self.size != "auto",
            model_type=self.algorithm,
            character_coverage=self.coverage,
            input_sentence_size=self.sample,
            normalization_rule_name=self.normalization,
            escapes_marks=self.normalization == LOSSLESS_NORMALIZATION,
            byte_fallback=self.byte_fallback,
            split_digits=self.split_digits,
            user_defined_symbols=as_symbols([*placeholder, *self.symbols]),
            names={option: f"steps.{context.label}.{key}" for option, key in KEYS.items()},
        )

        def make(text: LearningInput) -> bytes:
            from preproc.stages.units import learn_model

            return learn_model(text.paths, learning, text.options)

        return [Resource("model", make, self.learn_from, joint=self.joint, cache_key=learning)]

    def for_new_language(self) -> "Sentencepiece | None":
        """Learn anew, since the old pieces leave a new script in bytes. A supplied model stays."""
        if self.model:
            return None
        return msgspec.structs.replace(
            self,
            size="auto",
            normalization=LOSSLESS_NORMALIZATION,
            byte_fallback=LOSSLESS_BYTE_FALLBACK,
            learn_from=("train",),
        )

    def file_checks(self) -> dict[str, FileCheck]:
        return {"model": check_model}

    def lexicon(self, context: StepContext, seen: Sequence[bytes]) -> Lexicon:
        from preproc.text.sentencepiece.model_file import lexicon_of

        lexicon = lexicon_of(context.files["model"])
        # Most pieces of a supplied model are for other languages.
        return lexicon._replace(tokens=()) if self.model else lexicon

    def unknown_among(self, context: StepContext, subwords: Iterable[str]) -> list[str]:
        if not self.model:
            return []
        from preproc.text.sentencepiece.model_file import unknown_runs

        return unknown_runs(context.files["model"], subwords)

    @property
    def user_symbols(self) -> tuple[str, ...]:
        return as_symbols(self.symbols)

    def add_user_symbols(self, content: bytes) -> bytes:
        from preproc.text.sentencepiece.model_file import with_symbols

        return with_symbols(content, self.user_symbols)

    def dictionary(self, context: StepContext, counts: Mapping[bytes, int]) -> Dictionary:
        from preproc.text.sentencepiece.model_file import dictionary_of

        return dictionary_of(context.files["model"], counts)

    def transform(self, context: StepContext) -> Transform:
        spec = EncoderSpec(context.files["model"])
        if context.dropout:
            alpha, seed, epoch, with_ids = context.dropout
            check_model(spec.model, f"train.{self.sampling_key}: {context.label}", alpha=alpha)
            spec = replace(spec, alpha=alpha, seed=seed, epoch=epoch, with_ids=with_ids)
        encode = spec.load()
        if not context.protected:
            return encode
        from preproc.text.sentencepiece.model_file import match_speller

        def with_placeholders(text: bytes, first_line: int) -> bytes:
            return encode(text, first_line).replace(PLACEHOLDER_AS_BYTES, PLACEHOLDER.encode())

        return context.shield(with_placeholders, respell=match_speller(spec.model))

    def inverse(self, context: StepContext) -> Transform:
        return DecoderSpec(context.files["model"], unmarks_unknown=True).load()


def SentencePieceStep(**keys: Any) -> Sentencepiece:
    """The class's name in the pickles of 0.2.0, whose keys need upgrading."""
    keys = upgraded({"do": "sentencepiece", **keys})
    return Sentencepiece(**{key: value for key, value in keys.items() if key != "do"})
