"""The `bpe` step: subword-nmt's byte-pair encoding."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from preproc.corpus.settings import kind_of
from preproc.files.reading.reader import parse_file
from preproc.settings import Count, Names, Positive
from preproc.steps.context import LearningInput, Resource, StepContext
from preproc.steps.interfaces.line import FileCheck, text_check
from preproc.steps.interfaces.subword import SubwordStep
from preproc.text.bpe.codes import parse_codes
from preproc.text.bpe.learner import (
    DEFAULT_MERGES,
    MIN_FREQUENCY,
    count_subwords,
    learn_codes,
    subwords_of,
)
from preproc.text.bpe.mending import unambiguous
from preproc.text.bpe.options import SEPARATOR, Dialect, SegmenterOptions, letters_of
from preproc.text.bpe.segmenter import JoinerSpec, SegmenterSpec
from preproc.text.lines import join_lines
from preproc.text.protection.patterns import PLACEHOLDER
from preproc.text.transform import Transform
from preproc.text.vocabulary.counts import parse_counts
from preproc.text.vocabulary.dictionary import SPECIALS, UNK_TOKEN, Lexicon

# A subword that is spelled like one of these special tokens has no id, and so is split further.
RESERVED = {name.encode() for name in SPECIALS if name != UNK_TOKEN}
JOINT = f"{SEPARATOR} "
# `@@@ @`, which is joined to `@@` again.
SPLIT_SEPARATOR = JOINT.join(unambiguous(SEPARATOR, SEPARATOR))


class Bpe(SubwordStep, frozen=True, kw_only=True, tag="bpe"):
    handles_protection = keeps_lines_apart = True
    sampling_key = "bpe_dropout"

    # Unset, the default number is learned, or all of `codes` are used.
    merges: Count | None = None
    joint: bool = True
    min_frequency: Positive = MIN_FREQUENCY
    # Above 0, subwords that are rarer in a language's own text are split further.
    vocabulary_threshold: Count = 0
    learn_from: Names = ("train",)
    codes: Path | None = None
    # "lossless" also splits the subwords that the language's training text lacks.
    dialect: Dialect = SegmenterOptions.dialect

    @property
    def _has_vocabulary(self) -> bool:
        return self.vocabulary_threshold > 0 or self.dialect == "lossless"

    @property
    def _segments_training_text(self) -> bool:
        """Whether the step applies to all of the training text."""
        return not self.corpora and "train" in map(kind_of, self.splits or ["train"])

    def cache_key(self, context: StepContext) -> object:
        """The other settings only say how to learn, and the learned files are hashed anyway."""
        return (self.kind, context.escaped), self.dialect

    def resources(self, context: StepContext) -> Sequence[Resource]:
        vocabulary = Resource(
            "vocabulary",
            self._learn_vocabulary,
            self.learn_from if self.vocabulary_threshold else ("train",),
            counts_words=True,
            needs=["codes"],
            cache_key=(self.vocabulary_threshold, self.dialect, self._segments_training_text),
        )
        return [self._codes(), vocabulary] if self._has_vocabulary else [self._codes()]

    def _codes(self) -> Resource:
        if self.codes:
            codes = parse_file(self.codes, parse_codes)
            used = codes if self.merges is None else codes.first(self.merges)
            return Resource.copied("codes", self.codes, used.to_bytes(), joint=self.joint)
        merges = DEFAULT_MERGES if self.merges is None else self.merges

        def make(text: LearningInput) -> bytes:
            counts = text.word_counts()
            return learn_codes(counts, merges, min_frequency=self.min_frequency).to_bytes()

        return Resource(
            "codes",
            make,
            self.learn_from,
            joint=self.joint,
            counts_words=True,
            cache_key=(merges, self.min_frequency),
        )

    def _learn_vocabulary(self, text: LearningInput) -> bytes:
        """The subwords that one language may use, with their counts. Empty allows all."""
        options = SegmenterOptions(parse_codes(text.files["codes"]), dialect=self.dialect)
        threshold = self.vocabulary_threshold
        if not threshold:
            if not self._segments_training_text:
                return b""  # that text has subwords from elsewhere, so nothing is restricted
            return subwords_of(text.word_counts(), options).listing()
        subwords = count_subwords(text.word_counts(), options)
        listing = subwords.listing(threshold)
        if not listing and self.dialect == "lossless":
            # An empty file would allow all subwords, so list the letters.
            letters = letters_of(subword for subword, _ in subwords.items())
            return join_lines(f"{letter} 0" for letter in letters)
        return listing

    def lexicon(self, context: StepContext, seen: Sequence[bytes]) -> Lexicon:
        """All of the vocabulary needs ids, as a later filter may drop a subword's only line."""
        subwords = [subword.decode() for subword in _vocabulary(context)]
        return Lexicon(subwords, fallbacks=letters_of(seen))

    def for_new_language(self) -> "Bpe":
        """Learn new merges, since those of other languages leave a new script in single letters."""
        merges = DEFAULT_MERGES if self.merges is None else min(self.merges, DEFAULT_MERGES)
        return msgspec.structs.replace(
            self, merges=merges, codes=None, learn_from=("train",), dialect=SegmenterOptions.dialect
        )

    def file_checks(self) -> dict[str, FileCheck]:
        vocabulary = {"vocabulary": text_check(parse_counts)} if self._has_vocabulary else {}
        return {"codes": text_check(parse_codes), **vocabulary}

    def transform(self, context: StepContext) -> Transform:
        known, is_lossless = _vocabulary(context), self.dialect == "lossless"
        if is_lossless:
            known = tuple(subword for subword in known if subword not in RESERVED)
        options = SegmenterOptions(
            parse_codes(context.files["codes"]),
            vocabulary=known,
            glossaries=(PLACEHOLDER,) if context.protected else (),
            dialect=self.dialect,
            only_known=is_lossless,
        )
        if context.dropout:
            rate, seed, epoch, with_ids = context.dropout
            # A merge on the way to a longer one may have no id, and is then split further.
            known = known or with_ids
            options = replace(options, vocabulary=known, dropout=rate, seed=seed, epoch=epoch)
        segment = SegmenterSpec(options).load()
        return context.shield(segment, respell=_split_false_joints if is_lossless else None)

    def inverse(self, context: StepContext) -> Transform:
        return JoinerSpec().load()


def _vocabulary(context: StepContext) -> tuple[bytes, ...]:
    return tuple(subword for subword, _ in parse_counts(context.files.get("vocabulary", b"")))


def _split_false_joints(match: str, after: str) -> str:
    """Split each `@@` that ends a word of a protected match, or undoing BPE would remove it."""
    match = match.replace(JOINT, f"{SPLIT_SEPARATOR} ")
    return match if after.startswith(JOINT) else JOINT.join(unambiguous(match, SEPARATOR))
