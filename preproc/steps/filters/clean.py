"""The `clean` filter: lengths, overlap, language and duplicates."""

from collections.abc import Sequence

from preproc.settings import Amount, Count
from preproc.steps.context import StepContext
from preproc.steps.interface import Filter
from preproc.text.cleaning.rules import Rules


class Clean(Filter, frozen=True, kw_only=True, tag="clean"):
    revision = 2

    # 0 turns a limit off.
    min: Count = Rules.min_words
    max: Count = Rules.max_words or 0
    ratio: Amount = Rules.ratio or 0
    max_word_length: Count = Rules.max_word_length or 0
    plain_count: bool = Rules.plain_count
    keep_identical: bool = not Rules.identical
    dedup: bool = Rules.dedup
    # Splits whose lines must not occur.
    exclude: tuple[str, ...] = ()
    lang_id: bool = False

    @property
    def compared_splits(self) -> Sequence[str]:
        return self.exclude

    def cache_key(self, context: StepContext) -> Rules:
        return self.judge_spec(context)

    def judge_spec(self, context: StepContext) -> Rules:
        return Rules(
            min_words=self.min,
            max_words=self.max or None,
            ratio=self.ratio or None,
            max_word_length=self.max_word_length or None,
            identical=not self.keep_identical,
            excluded=context.compared or b"",
            languages=context.languages if self.lang_id else (),
            dedup=self.dedup,
            plain_count=self.plain_count,
        )
