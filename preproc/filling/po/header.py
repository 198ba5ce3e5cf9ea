"""A catalog's header: what it says of languages and plurals, and what translations make it say."""

import codecs
import gettext
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from babel import UnknownLocaleError
from babel.messages.plurals import get_plural
from polib import POEntry

from preproc import messages
from preproc.corpus.formats.reading.catalogs.catalog import header_fields, locale_name
from preproc.errors import PreprocError
from preproc.filling.interface import Original
from preproc.filling.po.written import WrittenEntry
from preproc.portable.matching.placeholders import find_placeholders
from preproc.text.languages import known_language

PLURAL_FORMS = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]*)")
# gettext's rule for a catalog that has none.
DEFAULT_PLURAL_FORMS = "nplurals=2; plural=(n != 1);"
# The Romance languages' third form, for whole millions, which few catalogs have.
MILLIONS = re.compile(r"3(;.*)n != 0 && n % 1000000 == 0 \? 1 : 2")
# The rules of all languages repeat within this range.
COUNTS = range(200)


class Header:
    def __init__(self, written: WrittenEntry | None, original: Original) -> None:
        self._written, self._original = written, original
        self._fields = header_fields(written.entry) if written else {}
        # Of the msgids and of the msgstrs, or "" where the header does not say.
        self.languages = [
            locale_name(self._fields.get(name, "")) for name in ("x-source-language", "language")
        ]
        # Whether there are translations so far, and whether any is more than ASCII.
        self._has_any = self._has_non_ascii = False

    def check_same_language(self, later: WrittenEntry) -> None:
        """Refuse a later header, as joined files have, unless it agrees with this one."""
        fields = header_fields(later.entry)
        if any(fields.get(name) != self._fields.get(name) for name in ("language", "plural-forms")):
            raise PreprocError(
                f"{self._original.name}, line {later.row}: a header that is not at the file's "
                "start; keep each catalog in a file of its own, with its header first"
            )

    def choose_plural_rule(self, language: str) -> None:
        """Go by Plural-Forms. The language's usual rule replaces a blank or broken one."""
        for forms in self._fields.get("plural-forms", DEFAULT_PLURAL_FORMS), _usual_forms(language):
            if rule := _plural_rule(forms):
                self._plural_forms, (self._plural_count, form_of) = forms, rule
                # None where no form sets one apart from two, as in Japanese.
                self._singular = form_of(1) if form_of(1) != form_of(2) else None
                self._is_singular_for_one = [*map(form_of, COUNTS)].count(form_of(1)) == 1
                return

    def form_count(self, entry: POEntry) -> int:
        """How many msgstrs the entry should have."""
        if entry.msgstr_plural and "plural-forms" in self._fields:
            return self._plural_count
        return len(entry.msgstr_plural) or 1

    def plural_sources(self, entry: POEntry) -> list[str]:
        """The msgid or msgid_plural, for each form.

        Russian's first form is for 21 too, so it can translate "%d file", but not "One file".
        """
        one, many = (
            sorted(match[0] for match in find_placeholders(text))
            for text in (entry.msgid, entry.msgid_plural)
        )
        singular = self._singular if self._is_singular_for_one or one == many else None
        return [
            entry.msgid if form == singular else entry.msgid_plural or entry.msgid
            for form in range(self.form_count(entry))
        ]

    def admit(self, translations: Iterable[str]) -> None:
        """Take note of an entry's new msgstrs, which the header must allow."""
        self._has_any = True
        self._has_non_ascii |= not all(map(str.isascii, translations))

    def text(self) -> str:
        """The header as it was written, but for values that make the new msgstrs unusable."""
        text = self._written.text if self._written else ""
        for name, value in self._changes() if self._has_any else ():
            messages.note(f"{self._original.name}: its translation's header has {name}: {value}")
            field = re.compile(rf'(?is)(?:(?<=")|(?<=\\n)){name}:(.*?)(?=\\n|"\s*\Z)')
            if found := field.search(text, text.rindex("msgstr")):
                text = f"{text[: found.start(1)]} {value}{text[found.end() :]}"
        return text

    def _changes(self) -> Iterator[tuple[str, str]]:
        charset = self._fields.get("content-type", "").partition("charset=")[2].strip(" ;")
        encoding = self._original.encoding
        # No charset can declare UTF-16, which gettext does not read.
        is_wrong = _codec(charset) != encoding and not encoding.startswith(("utf-16", "utf-32"))
        is_harmless = not charset or (_codec(charset) == "ascii" and not self._has_non_ascii)
        if not charset and self._has_non_ascii:
            messages.warn(
                f"{self._original.name} names no charset, which gettext needs; add "
                f"'Content-Type: text/plain; charset={encoding}' to its translation's header"
            )
        if charset == "CHARSET" or (is_wrong and not is_harmless):
            self._original.encoding = "utf-8" if is_wrong else encoding
            yield "Content-Type", "text/plain; charset=UTF-8"
        if self._fields.get("plural-forms") not in (None, self._plural_forms):
            yield "Plural-Forms", self._plural_forms


def _codec(charset: str) -> str:
    with suppress(LookupError, ValueError):
        return codecs.lookup(charset).name
    return ""


def _usual_forms(language: str) -> str:
    with suppress(UnknownLocaleError, ValueError):
        return MILLIONS.sub(r"2\g<1>1", get_plural(known_language(language) or "und").plural_forms)
    return DEFAULT_PLURAL_FORMS


def _plural_rule(forms: str) -> tuple[int, Callable[[int], int]] | None:
    """The number of forms and the form for a count, if this value of Plural-Forms works."""
    if match := PLURAL_FORMS.search(forms):
        with suppress(ValueError, ArithmeticError, SyntaxError):
            form_of = gettext.c2py(match[2].strip())
            if max(map(form_of, COUNTS)) < int(match[1]):
                return int(match[1]), form_of
    return None
