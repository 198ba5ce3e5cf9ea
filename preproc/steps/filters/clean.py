"""The `clean` filter: lengths, content, overlap, language, scores and duplicates."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from preproc.settings import Amount, Count, Portion, Share
from preproc.steps.context import StepContext
from preproc.steps.interfaces.filter import Filter
from preproc.steps.interfaces.scorer import Scorer
from preproc.text.cleaning.content import ContentRules, allows_copies
from preproc.text.cleaning.duplicates import Sides
from preproc.text.cleaning.rules import Rules
from preproc.text.cleaning.scores import ScoreRules


class Clean(Filter, frozen=True, kw_only=True, tag="clean"):
    revision = 2

    # 0 turns a limit off.
    min: Count = Rules.min_words
    max: Count = Rules.max_words or 0
    ratio: Amount = Rules.ratio or 0
    max_word_length: Count = Rules.max_word_length or 0
    plain_count: bool = Rules.plain_count
    # Unset, identical pairs stay only between varieties of one language.
    keep_identical: bool | None = None

    min_script: Share | None = None
    min_letters: Share | None = None
    drop_markup: bool = ContentRules.drop_markup
    max_repeats: Count = ContentRules.max_repeats
    max_copied: Share | None = None
    match_numbers: bool = ContentRules.match_numbers
    match_urls: bool = ContentRules.match_urls
    lang_id: bool = False

    min_score: float | None = None
    keep_best: Portion | None = None
    # A further column, or a step that scores.
    scores: str | None = None

    dedup: bool = Rules.dedup
    dedup_by: Sides | None = None
    dedup_keep: Literal["first", "best"] | None = None
    # Splits whose lines must not occur.
    exclude: tuple[str, ...] = ()
    exclude_by: Sides = Rules.exclude_by
    loose_match: bool = Rules.loose_match

    @classmethod
    def by_scores(cls, scorer: Scorer, column: str, splits: Sequence[str]) -> "Clean":
        """The filter for the limits that a scoring step has itself."""
        return cls(
            splits=(*splits,),
            corpora=scorer.corpora,
            min=0,
            max=0,
            ratio=0,
            keep_identical=True,
            min_score=scorer.min_score,
            keep_best=scorer.keep_best,
            scores=column,
        )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scores and not self.score_rules:
            raise ValueError('`scores` needs `min_score`, `keep_best` or dedup_keep = "best"')

    @property
    def compared_splits(self) -> Sequence[str]:
        return self.exclude

    @property
    def score_rules(self) -> ScoreRules:
        best_copy = self.dedup_keep == "best"
        return ScoreRules(min_score=self.min_score, keep_best=self.keep_best, best_copy=best_copy)

    @property
    def score_column(self) -> str | None:
        return self.scores

    def without_scores(self) -> "Clean":
        first = self.dedup_keep and "first"
        return msgspec.structs.replace(
            self, min_score=None, keep_best=None, scores=None, dedup_keep=first
        )

    @property
    def matches_loosely(self) -> bool:
        return self.loose_match

    def cache_key(self, context: StepContext) -> Rules:
        return self.judge_spec(context)

    def judge_spec(self, context: StepContext) -> Rules:
        copies = allows_copies(self.keep_identical, context.languages)
        return Rules(
            min_words=self.min,
            max_words=self.max or None,
            ratio=self.ratio or None,
            max_word_length=self.max_word_length or None,
            identical=not (self.keep_identical or copies),
            excluded=context.compared,
            languages=context.languages if self.lang_id else (),
            dedup=bool(self.dedup or self.dedup_by or self.dedup_keep),
            plain_count=self.plain_count,
            dedup_by=self.dedup_by or Rules.dedup_by,
            exclude_by=self.exclude_by,
            loose_match=self.loose_match,
            content=ContentRules.of(self, context.languages, copies=copies),
            scores=self.score_rules,
        )
