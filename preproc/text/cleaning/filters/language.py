"""The filter on pairs with a side in another language. language_id.py is slow to import."""

from functools import cached_property
from typing import Any

from preproc.text.cleaning.filter import Filter
from preproc.text.cleaning.options import drop_if
from preproc.text.cleaning.verdicts import Pairs


class LanguageFilter(Filter):
    options = (
        drop_if(
            "lang_id",
            reason="language",
            help="Drop a pair if a side is clearly in another language.",
        ),
    )
    needs_languages = True

    def check(self) -> None:
        from preproc.text.cleaning import language_id

        language_id.check_languages(self.languages)
        # So that neither the cache nor a journal outlives this version of the identifier.
        self.revision = language_id.identifier_version()

    def judge(self, pairs: Pairs) -> None:
        self._check.mark(pairs.sides, pairs.verdicts, pairs.verdict_for("language"))

    @cached_property
    def _check(self) -> Any:
        from preproc.text.cleaning.language_id import LanguageCheck

        return LanguageCheck(self.languages)
