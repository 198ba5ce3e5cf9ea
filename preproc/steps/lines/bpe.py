"""The `bpe` step: subword-nmt's byte-pair encoding."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from preproc.files.reader import parse_file
from preproc.settings import Count, Names, Positive
from preproc.steps.context import LearningInput, Resource, StepContext
from preproc.steps.interface import FileCheck, LineStep, text_check
from preproc.text.bpe.codes import parse_codes
from preproc.text.bpe.learner import DEFAULT_MERGES, MIN_FREQUENCY, count_subwords, learn_codes
from preproc.text.bpe.options import SegmenterOptions
from preproc.text.bpe.segmenter import JoinerSpec, SegmenterSpec
from preproc.text.protection.patterns import PLACEHOLDER
from preproc.text.transform import Transform
from preproc.text.vocabulary.counts import parse_counts


class Bpe(LineStep, frozen=True, kw_only=True, tag="bpe"):
    shapes_tokens = makes_subwords = word_by_word = True
    defined_by_files = handles_protection = True
    sampling_key = "bpe_dropout"

    # Unset, the default number is learned, or all of `codes` are used.
    merges: Count | None = None
    joint: bool = True
    min_frequency: Positive = MIN_FREQUENCY
    # Above 0, subwords that are rarer in a language's own text are split further.
    vocabulary_threshold: Count = 0
    learn_from: Names = ("train",)
    codes: Path | None = None

    @property
    def keeps_lines_apart(self) -> bool:
        return True

    def resources(self, context: StepContext) -> Sequence[Resource]:
        vocabulary = Resource(
            "vocabulary",
            self._learn_vocabulary,
            self.learn_from,
            counts_words=True,
            needs=["codes"],
            cache_key=self.vocabulary_threshold,
        )
        return [self._codes(), vocabulary] if self.vocabulary_threshold else [self._codes()]

    def _codes(self) -> Resource:
        if self.codes:
            codes = parse_file(self.codes, parse_codes)
            used = codes if self.merges is None else codes.first(self.merges)
            return Resource.copied("codes", self.codes, used.to_bytes(), joint=self.joint)
        merges = DEFAULT_MERGES if self.merges is None else self.merges

        def make(text: LearningInput) -> bytes:
            counts, native = text.word_counts(), text.options.native
            return learn_codes(counts, merges, native, min_frequency=self.min_frequency).to_bytes()

        key = merges, self.min_frequency
        return Resource(
            "codes", make, self.learn_from, joint=self.joint, counts_words=True, cache_key=key
        )

    def _learn_vocabulary(self, text: LearningInput) -> bytes:
        codes = parse_codes(text.files["codes"])
        subwords = count_subwords(text.word_counts(), codes, text.options.native)
        return subwords.listing(self.vocabulary_threshold)

    def for_new_language(self) -> "Bpe":
        """Merges of other languages would leave a new script in single letters."""
        merges = DEFAULT_MERGES if self.merges is None else min(self.merges, DEFAULT_MERGES)
        return msgspec.structs.replace(self, merges=merges, codes=None, learn_from=("train",))

    def file_checks(self) -> dict[str, FileCheck]:
        vocabulary = {"vocabulary": text_check(parse_counts)} if self.vocabulary_threshold else {}
        return {"codes": text_check(parse_codes), **vocabulary}

    def transform(self, context: StepContext) -> Transform:
        known = tuple(word for word, _ in parse_counts(context.files.get("vocabulary", b"")))
        options = SegmenterOptions(
            parse_codes(context.files["codes"]),
            vocabulary=known,
            glossaries=(PLACEHOLDER,) if context.protected else (),
        )
        if context.dropout:
            rate, seed, epoch, with_ids = context.dropout
            # A merge on the way to a longer one may have no id, and is then split further.
            known = known or with_ids
            options = replace(options, vocabulary=known, dropout=rate, seed=seed, epoch=epoch)
        return context.shield(SegmenterSpec(options).load(context.native))

    def inverse(self, context: StepContext) -> Transform:
        return JoinerSpec().load(context.native)
