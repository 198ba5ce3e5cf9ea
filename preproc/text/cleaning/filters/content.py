"""The filters on what a pair consists of: scripts, letters, markup, repeats, copies and numbers."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

from preproc.errors import PreprocError
from preproc.native.classes import SCRIPTS
from preproc.native.scan import require_kernels
from preproc.text.cleaning.filter import KEPT, Filter, Pairs
from preproc.text.cleaning.filters.length import allows_copies
from preproc.text.cleaning.options import COUNT, SHARE, Limit, at_least, at_most, drop_if
from preproc.text.entities import ESCAPES
from preproc.text.selection import lines_at

# The rows of the kernel's result, as in _content.pyx.
SCRIPT, LETTERS, REPEATS, COPIED, BOTH_HAVE_NUMBERS = range(5)
# ISO 15924 codes that stand for several scripts, or for a variant of one.
SCRIPT_PARTS = {
    "Jpan": "Hani Hira Kana",
    "Hrkt": "Hira Kana",
    "Kore": "Hang Hani",
    "Hans": "Hani Bopo",
    "Hant": "Hani Bopo",
    "Hanb": "Hani Bopo",
    "Aran": "Arab",
}
# These languages are widely written in both scripts, so only a name such as sr-Latn rules one out.
LATIN_OR_CYRILLIC = "sr", "bs", "uz"


class ContentFilter(Filter):
    """A filter whose measure is one row of the content kernel, which runs once for all of them."""

    chunk_size = 1 << 20
    # The filter's row in the kernel's result.
    row: ClassVar[int]

    def check(self) -> None:
        require_kernels("the content filters")
        checks_script = self.settings.min_script is not None
        self._scripts = [script_bits(name) if checks_script else 0 for name in self.languages]

    def measure(self, pairs: Pairs) -> Any:
        from preproc.text.cleaning import _content

        if "content" not in pairs.cache:
            for block, side in zip(self._token_blocks, pairs.sides, strict=True):
                block.load(side)
            counts_repeats = self.settings.max_repeats > 0
            pairs.cache["content"] = _content.measure(
                self._token_blocks, self._scripts, counts_repeats
            )
        return pairs.cache["content"][self.row]

    @cached_property
    def _token_blocks(self) -> list[Any]:
        from preproc.text.cleaning._tokens import TokenBlock

        return [TokenBlock() for _ in self.languages]


class ScriptFilter(ContentFilter):
    options = (
        at_least(
            "min_script", SHARE, reason="script", unit="share of a side's letters in its script"
        ),
    )
    needs_languages = True
    row = SCRIPT


class LettersFilter(ContentFilter):
    options = (at_least("min_letters", SHARE, reason="letters", unit="share of letters in a side"),)
    row = LETTERS


class MarkupFilter(ContentFilter):
    options = (
        drop_if("drop_markup", reason="markup", help="Drop a pair with HTML tags or entities."),
    )

    def judge(self, pairs: Pairs) -> None:
        from preproc.text.repair.mending import has_markup
        from preproc.text.repair.repairer import ENTITIES, TAGS, find_suspects

        for side in pairs.sides:
            for line, start, end, _ in find_suspects(side, TAGS | ENTITIES):
                # Moses' entities are no markup, as the text may be tokenized.
                if has_markup(re.sub("|".join(ESCAPES.values()), "'", side[start:end].decode())):
                    pairs.drop("markup", [line])


class RepetitionFilter(ContentFilter):
    options = (
        at_most(
            "max_repeats",
            COUNT,
            reason="repetition",
            unit="times that a word or phrase comes in a row",
            default=0,
            zero_is_off=True,
        ),
    )
    row = REPEATS


class NearCopyFilter(ContentFilter):
    options = (
        at_most(
            "max_copied",
            SHARE,
            reason="near-copy",
            unit="share of letters in words that both sides have",
        ),
    )
    needs_pairs = True
    row = COPIED

    @property
    def limits(self) -> Sequence[Limit]:
        return [] if self.note else super().limits

    @property
    def note(self) -> str:
        if super().limits and allows_copies(self.settings.keep_identical, self.languages):
            return (
                f"a copy is a good translation between {' and '.join(self.languages)}, "
                "so --max-copied applies only with --drop-identical"
            )
        return ""


class NumbersFilter(ContentFilter):
    options = (
        drop_if("match_numbers", reason="numbers", help="Drop a pair whose numbers disagree."),
    )
    needs_pairs = True
    row = BOTH_HAVE_NUMBERS

    def judge(self, pairs: Pairs) -> None:
        from preproc.portable.matching.numbers import numbers_disagree

        with_numbers = self.measure(pairs).nonzero()[0].tolist()
        kept = [line for line in with_numbers if pairs.verdicts[line] == KEPT]
        for line, (source, target) in lines_at(pairs.sides, kept, len(pairs.verdicts)).items():
            if numbers_disagree(source.decode(), target.decode()):
                pairs.drop("numbers", [line])


def script_bits(language: str) -> int:
    """A mask of the scripts that the language may be written in. SCRIPTS[i] has bit i + 1."""
    from preproc.text.languages import known_language, script_of, written_script

    script = script_of(language) or ""
    codes = SCRIPT_PARTS.get(script, script).split()
    if known_language(language) in LATIN_OR_CYRILLIC and not written_script(language):
        codes = ["Latn", "Cyrl"]
    if not codes or not {*codes} <= {*SCRIPTS}:
        raise PreprocError(
            f"the script of {language!r} is not known; give the language's code, or add the "
            "script's, as in sr-Latn, or leave out the rule min-script"
        )
    return sum(2 << SCRIPTS.index(code) for code in codes)
