"""The `replace` step: `re.sub` on each line, without its line end."""

import re
from functools import partial

from preproc.errors import PreprocError
from preproc.steps.context import StepContext
from preproc.steps.interfaces.line import LineStep
from preproc.text.lines import each_line
from preproc.text.protection.patterns import check_patterns
from preproc.text.transform import Transform


class Replace(LineStep, frozen=True, kw_only=True, tag="replace"):
    pattern: str
    replacement: str = ""

    def __post_init__(self) -> None:
        check_patterns((self.pattern,), "pattern")
        try:
            # The template is parsed even where nothing matches.
            re.sub(self.pattern, self.replacement, "")
        except (re.error, IndexError, OverflowError, ValueError) as error:
            raise PreprocError(f"bad replacement {self.replacement!r}: {error}") from None
        if re.search(r"\n|(?<!\\)(?:\\\\)*\\(?:n|012)", self.replacement):
            raise PreprocError(f"the replacement {self.replacement!r} would split lines")

    def transform(self, context: StepContext) -> Transform:
        return each_line(partial(re.compile(self.pattern).sub, self.replacement))
