"""The `drop` filter: a pair goes if a regular expression is found in a side."""

from preproc.settings import Names
from preproc.steps.context import StepContext
from preproc.steps.interfaces.filter import Filter
from preproc.text.cleaning.rules import Rules


class Drop(Filter, frozen=True, kw_only=True, tag="drop"):
    patterns: Names

    def cache_key(self, context: StepContext) -> object:
        return self.kind, self.judge_spec(context).patterns

    def judge_spec(self, context: StepContext) -> Rules:
        return Rules(self.patterns, min_words=0, max_words=None, ratio=None, identical=False)
