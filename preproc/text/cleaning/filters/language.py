"""The filter on pairs with a side in another language.

language_id.py does the work. It needs NumPy, and so is imported only if the filter is on.
"""

from preproc.errors import import_extra
from preproc.text.cleaning.filter import Filter, Pairs
from preproc.text.cleaning.options import drop_if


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
        self.revision = f"py3langid {import_extra('py3langid', 'langid').__version__}"

    def judge(self, pairs: Pairs) -> None:
        from preproc.text.cleaning.language_id import foreign_lines

        for language, side in zip(self.languages, pairs.sides, strict=True):
            pairs.drop("language", foreign_lines(side, pairs.verdicts, language, self.languages))
