"""The `drop` step: a pair is dropped if a regular expression is found in a side."""

import re

from preproc.settings import Names
from preproc.steps.interfaces.filter import FilterStep
from preproc.text.cleaning.filter import Filter, Pairs
from preproc.text.protection.patterns import check_patterns


class PatternFilter(Filter):
    chunk_size = 1 << 20
    reasons = ("pattern",)

    def check(self) -> None:
        check_patterns(self.settings.patterns, "patterns")

    def judge(self, pairs: Pairs) -> None:
        for pattern in map(re.compile, self.settings.patterns):
            for lines in pairs.lines:
                matches = enumerate(map(pattern.search, lines))
                pairs.drop("pattern", [index for index, match in matches if match])


class Drop(FilterStep, frozen=True, kw_only=True, tag="drop"):
    filter_class = PatternFilter

    patterns: Names
