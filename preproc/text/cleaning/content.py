"""The rules on what a pair holds: script, letters, markup, repeats, copies, numbers and URLs."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace

from preproc.errors import PreprocError
from preproc.native.classes import SCRIPTS
from preproc.native.scan import count_lines, require_kernels
from preproc.text.cleaning.verdicts import KEPT, Limit, Measures
from preproc.text.entities import ESCAPES
from preproc.text.selection import lines_at

# The rows of the kernel's result. The last says whether both sides have a number.
MEASURES = "script", "letters", "repetition", "near-copy", "numbers"
# Codes that stand for several scripts, or for a variant of one.
SCRIPT_PARTS = {
    "Jpan": "Hani Hira Kana",
    "Hrkt": "Hira Kana",
    "Kore": "Hang Hani",
    "Hans": "Hani Bopo",
    "Hant": "Hani Bopo",
    "Hanb": "Hani Bopo",
    "Aran": "Arab",
}
# Each is widely written in both, so only a name such as sr-Latn rules one out.
LATIN_OR_CYRILLIC = "sr", "bs", "uz"
# Up to a space, or to the text of a script that has none.
URL = rb"\b(?:https?://|www\.)(?:www\.)?([a-z0-9][!#-;=?-~]*)"
URL_HINTS = b"://", rb"\.(?<=[wW]{3}\.)"
MOST_URLS = 100
AFTER_URL = b".,;:!?')]/"


@dataclass(frozen=True, kw_only=True)
class ContentRules:
    """Each is off by default. The fields are the options and the recipe keys."""

    min_script: float | None = None
    min_letters: float | None = None
    drop_markup: bool = False
    max_repeats: int = 0
    max_copied: float | None = None
    match_numbers: bool = False
    match_urls: bool = False
    # For `min_script`: a name for each side.
    languages: tuple[str, ...] = ()

    @classmethod
    def of(cls, settings: object, languages: Sequence[str], *, copies: bool) -> "ContentRules":
        """From an object that has the same keys. `copies` is what `allows_copies` says."""
        keys = [each.name for each in fields(cls) if each.name != "languages"]
        rules = cls(**{key: getattr(settings, key) for key in keys})
        rules = replace(rules, max_copied=None) if copies else rules
        return rules if rules.min_script is None else replace(rules, languages=(*languages,))

    def __post_init__(self) -> None:
        if self.reasons(2):
            require_kernels("the content filters")
        for language in self.languages:
            script_bits(language)

    def reasons(self, sides: int) -> list[str]:
        active = {
            "script": self.min_script is not None,
            "letters": self.min_letters is not None,
            "markup": self.drop_markup,
            "repetition": self.max_repeats > 0,
            "near-copy": self.max_copied is not None and sides > 1,
            "numbers": self.match_numbers and sides > 1,
            "urls": self.match_urls and sides > 1,
        }
        return [reason for reason, on in active.items() if on]

    def limits(self, sides: int) -> list[Limit]:
        units = {
            "script": ("min_script", "share of a side's letters in its script"),
            "letters": ("min_letters", "share of letters in a side"),
            "repetition": ("max_repeats", "times that a word or phrase comes in a row"),
            "near-copy": ("max_copied", "share of letters in words that both sides have"),
        }
        return [
            Limit(key, getattr(self, key), unit, reason)
            for reason, (key, unit) in units.items()
            if reason in self.reasons(sides)
        ]

    def load(
        self, sides: int, names: Sequence[str]
    ) -> Callable[[Sequence[bytes], bytearray], Measures]:
        """Return what marks the kept lines that break a rule. `names` are all the verdicts."""
        import numpy as np

        from preproc.text.cleaning import _content, _tokens

        blocks = [_tokens.TokenBlock() for _ in range(sides)]
        scripts = [*map(script_bits, self.languages)] or [0] * sides
        limits = {limit.reason: limit for limit in self.limits(sides)}
        searches = {"markup": _with_markup, "urls": _with_other_urls}

        def mark(texts: Sequence[bytes], verdicts: bytearray) -> Measures:
            for block, text in zip(blocks, texts, strict=True):
                block.load(text)
            rows = _content.measure(blocks, scripts, self.max_repeats > 0)
            measures, marks = dict(zip(MEASURES, rows, strict=True)), np.frombuffer(verdicts, "u1")
            for reason in self.reasons(sides):
                if reason in searches:
                    breaks = np.array(searches[reason](texts), int)
                elif reason in limits:
                    breaks = np.flatnonzero(limits[reason].excess(measures[reason]) > 0)
                else:
                    lines = np.flatnonzero(measures[reason] * (marks == KEPT)).tolist()
                    breaks = np.array(_with_other_numbers(texts, lines), int)
                marks[breaks[marks[breaks] == KEPT]] = names.index(reason)
            return [measures[reason] for reason in limits]

        return mark


def allows_copies(keep_identical: bool | None, languages: Sequence[str]) -> bool:
    """Whether `identical` and `near-copy` are off, as a copy is a good translation here."""
    from preproc.text.languages import are_varieties

    return keep_identical is not False and len(languages) == 2 and are_varieties(*languages)


def script_bits(language: str) -> int:
    """A bit for each script that the language may be in, by its place in SCRIPTS from 1."""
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


def _with_markup(texts: Sequence[bytes]) -> list[int]:
    """Moses' own entities are no markup, as the text may be tokenized."""
    from preproc.text.repair.mending import has_markup
    from preproc.text.repair.suspects import ENTITIES, TAGS, find_suspects

    return [
        line
        for text in texts
        for line, start, end, _ in find_suspects(text, TAGS | ENTITIES)
        if has_markup(re.sub("|".join(ESCAPES.values()), "'", text[start:end].decode()))
    ]


def _with_other_numbers(texts: Sequence[bytes], lines: Sequence[int]) -> list[int]:
    from preproc.text.cleaning.numbers import numbers_disagree

    pairs = lines_at(texts, lines, count_lines(texts[0])).items()
    return [at for at, sides in pairs if numbers_disagree(*map(bytes.decode, sides))]


def _with_other_urls(texts: Sequence[bytes]) -> list[int]:
    lines = {line for text in texts for line in _lines_with_hints(text)}
    pairs = lines_at(texts, lines, count_lines(texts[0])).items()
    return [at for at, sides in pairs if _lacks_url(*sides) or _lacks_url(*sides[::-1])]


def _lines_with_hints(text: bytes) -> Iterator[int]:
    """The hints are found many times as fast as the pattern."""
    for hint in URL_HINTS:
        line = done = 0
        for found in re.finditer(hint, text):
            line, done = line + text.count(b"\n", done, found.start()), found.start()
            yield line


def _lacks_url(side: bytes, other: bytes) -> bool:
    """Whether the other side has a URL that this one lacks, even without a suffix such as 's."""
    own, theirs = (
        {url.rstrip(AFTER_URL) for url in re.findall(URL, each.lower())[:MOST_URLS]}
        for each in (side, other)
    )
    suffixed = tuple(url + mark for url in own for mark in (b"-", b"'", b":", b"&"))
    return any(url not in side.lower() and not url.startswith(suffixed) for url in theirs)
