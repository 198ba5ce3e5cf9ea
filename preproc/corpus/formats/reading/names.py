"""Which of a file's language tags, headers or keys stands for each wanted language."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from preproc.corpus.formats.interface import Findings, ReadRequest
from preproc.errors import PreprocError
from preproc.text.languages import closest_name, known_language

MOST_LANGUAGES = 1000
LONGEST_NAME = 48
MOST_CACHED = 10_000
EUROPE = "150"
SOURCE_WORDS = {"source", "src", "original"}
TARGET_WORDS = {"target", "tgt", "trg", "translation", "translated", "reference", "ref"}
TEXT_WORDS = {"text", "sentence", "segment", "string"}
# What stands beside a language's name in a header.
FILLERS = {
    word + ending
    for word in (*SOURCE_WORDS, *TARGET_WORDS, *TEXT_WORDS, "lang", "language", "word", "phrase")
    for ending in ("", "s")
}
# These mostly head the rows' numbers, though they are the codes of Indonesian and Norwegian.
ROW_LABELS = {"id", "no"}
# A code, then perhaps a script, a region and a variant.
TAG = re.compile(
    r"[a-z]{2,3}(-[a-z]{4})?(-[a-z]{2}|-\d{3})?(-valencia|-latin|-posix|-tradnl|-\d{4}|-x-.+)?"
)
# Windows had its own names for Chinese's scripts.
SUBTAG_ALIASES = {"chs": "hans", "cht": "hant"}

# For each language, its index among a unit's names.
Places = tuple[int | None, ...]


def folded(name: str) -> str:
    return name.strip().casefold().replace("_", "-")


def words_of(name: str) -> list[str]:
    return [*filter(None, re.split(r"[-\s().\[\]:,/]+", folded(name)))]


@lru_cache(MOST_CACHED)
def tag_of(name: str) -> str | None:
    """`DE`, `text_de`, `German` and `Deutsch (de-AT)` all name a language, and `Notes` does not."""
    if len(name) > LONGEST_NAME:
        return None
    words = [SUBTAG_ALIASES.get(it, it) for it in words_of(name.replace("@", "-"))]
    words = [word for word in words if word not in FILLERS]
    if TAG.fullmatch(tag := "-".join(words)) and known_language(tag):
        return tag
    if bracketed := re.fullmatch(r"([^(\[]+)[(\[]([^)\]]+)[)\]]\s*", name):
        outer, inner = map(tag_of, bracketed.groups())
        if outer and inner and known_language(inner) == known_language(outer):
            return max(inner, outer, key=len)
        if outer:
            return _with_region(outer, bracketed[2])
        if inner == folded(bracketed[2]):
            return inner
    return _language_called(words)


def _language_called(words: Sequence[str]) -> str | None:
    """By its name in any language."""
    if not 0 < len(words) < 4:
        return None
    from language_data.names import name_to_code

    code = name_to_code("language", " ".join(words))
    # The library also takes any phrase that starts with a name.
    if not code or code == name_to_code("language", " ".join(words[:-1])):
        return None
    return folded(code) if len(words) > 1 or len(words[0]) > 3 or not words[0].isascii() else None


def _with_region(tag: str, qualifier: str) -> str:
    from language_data.names import name_to_code

    if re.fullmatch("[a-z]{2}", subtag := folded(qualifier)):
        return f"{tag}-{'gb' if subtag == 'uk' else subtag}"
    found = name_to_code("territory", subtag) or name_to_code("script", subtag)
    # European Portuguese is that of Portugal.
    return f"{tag}-{tag if found == EUROPE else folded(found)}" if found else tag


def is_called(name: str, asked: str) -> bool:
    """Whether an entry of `columns` stands for this name: as it is, by its tag or as a pattern."""
    pattern = folded(asked)
    return folded(name) == pattern or any(
        fnmatchcase(each, pattern) for each in (folded(name), tag_of(name) or "")
    )


def mentions(name: str, language: str) -> bool:
    """Whether some word of the name is the language's code or name."""
    words = words_of(name) if len(name) <= LONGEST_NAME else []
    return bool(code := known_language(language)) and any(
        known_language(tag) == code for tag in filter(None, map(tag_of, words))
    )


def role_places(names: Sequence[str], sides: int) -> Places | None:
    """The columns that are called source and target, or text where there is one language."""
    words = [{*words_of(name)} if len(name) <= LONGEST_NAME else set() for name in names]
    if sides == 1:
        found = [[at for at, own in enumerate(words) if own and own <= TEXT_WORDS]]
    else:
        found = [
            [at for at, own in enumerate(words) if own & role and own <= role | TEXT_WORDS]
            for role in (SOURCE_WORDS, TARGET_WORDS)
        ]
    return tuple(each[0] for each in found) if all(len(each) == 1 for each in found) else None


class LanguageChoice:
    """Each language is read from the one closest tag of the whole file, as far as that is read.

    A bare `pt` takes a variety only if there is just one. `columns` can name a tag or a pattern.
    """

    def __init__(self, file: object, request: ReadRequest, findings: Findings) -> None:
        self._file = file
        self._request = request
        self._findings = findings
        self._own = {*map(folded, request.languages)}
        self._tags: list[str] = []
        self._chosen: dict[str, str] = {}
        self._cache: dict[tuple[str, ...], Places] = {}
        # Counts the changes of mind, after which earlier answers do not hold.
        self.revision = 0

    def places(self, names: tuple[str, ...]) -> Places:
        """Call it with all names of a unit that is then read."""
        if (cached := self._cache.get(names)) is None:
            self.learn(names)
            if len(self._cache) >= MOST_CACHED:
                self._cache.clear()
            cached = self._cache[names] = tuple(
                next((at for at, name in enumerate(names) if self.means(name, language)), None)
                for language in self._request.languages
            )
            if None not in cached:
                self._findings.varieties |= self._chosen
        return cached

    def means(self, name: str, language: str) -> bool:
        if isinstance(named := self._request.columns.get(language), str):
            return is_called(name, named)
        return language in self._chosen and self._tag(name) == self._chosen[language]

    def learn(self, names: Sequence[str]) -> None:
        seen = self._findings.names
        seen += [name for name in dict.fromkeys(names) if name not in seen][
            : MOST_LANGUAGES - len(seen)
        ]
        tags = dict.fromkeys(filter(None, map(self._tag, names)))
        if new := [tag for tag in tags if tag not in self._tags]:
            self._tags += new
            if len(self._tags) > MOST_LANGUAGES:
                raise PreprocError(f"{self._file} has more than {MOST_LANGUAGES:,} languages")
            self._chosen = self._choose()
            self._cache.clear()
            self.revision += 1

    def _tag(self, name: str) -> str | None:
        return folded(name) if folded(name) in self._own else tag_of(name)

    def _choose(self) -> dict[str, str]:
        """The most exact names choose first, so that `pt` beside `pt-BR` gets what is left."""
        columns = self._request.columns
        taken = {self._tag(name) for name in columns.values() if isinstance(name, str)}
        wanted = [
            each for each in self._request.languages if not isinstance(columns.get(each), str)
        ]
        chosen = {}
        for language in sorted(wanted, key=lambda it: (folded(it) not in self._tags, _is_bare(it))):
            free = [tag for tag in self._tags if tag not in taken]
            tag = closest_name(folded(language), free)
            code = known_language(language)
            alike = [each for each in free if code and known_language(each) == code]
            was_read = self._findings.varieties.get(language, tag)
            if was_read != tag or (not tag and len(alike) > 1 and _is_bare(language)):
                raise several_varieties(self._file, language, alike, self._request)
            if tag:
                chosen[language] = tag
                taken.add(tag)
        return chosen


def several_varieties(
    corpus: object, language: str, tags: Sequence[str], request: ReadRequest
) -> PreprocError:
    one: Mapping[str, str] = {language: tags[0]}
    every: Mapping[str, str] = {language: f"{tags[0].partition('-')[0]}*"}
    return PreprocError(
        f"{corpus} has {' and '.join(tags)}, so it is unclear which is {language}; choose one "
        f"with {request.hint('columns', one)}, or all with {request.hint('columns', every)}"
    )


def _is_bare(language: str) -> bool:
    return "-" not in folded(language)
