"""What a PO file means: its languages, its plural forms, and which entries are translations."""

import gettext
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePath
from typing import NamedTuple

from polib import POEntry

from preproc.corpus.formats.interface import FUZZY, NOT_TRANSLATABLE, Findings, ReadRequest
from preproc.corpus.formats.reading.catalogs.entries import EntryReader
from preproc.corpus.formats.reading.languages.names import LONGEST_NAME, tag_of
from preproc.files.paths import NamedPath
from preproc.text.languages import closest_name, is_language, known_language, written_script

# Further reasons for which a message is no pair.
OBSOLETE = "obsolete"
OTHER_PLURAL = "other-plural"
NO_PLURAL_RULE = "no-plural-rule"
# The msgid or msgctxt of an entry in which GNOME's or KDE's translators give their own names.
CREDITS = re.compile(
    r"translators?[-_]credits|(_: )?((NAME|EMAIL|ROLES)[ _]OF|CREDIT_FOR)[ _]TRANSLATORS\b"
)
# A msgid that is a key, as in `menu.open`, `MAIN_MENU`, `openFile`, `open-file` or `1001`,
# or a hash such as `mY42CM`. GTK's `E_xit` is none.
KEY = re.compile(
    r"(?![A-Z][a-z]*+_[a-z]++$)[A-Za-z][A-Za-z0-9-]*+([._:]++[A-Za-z0-9-]++)++"
    r"|[a-z]{2,}+[-A-Z][A-Za-z0-9-]++|\d++|(?=\S*?(\d|[a-z][A-Z]))[A-Za-z0-9+/]{6,64}+"
)
KEYS_SAMPLED = 100
# msgcat puts this before each of a message's conflicting translations.
CONFLICT_MARK = "#-#-#-#-#"
# The language at the end of a name, as in `de`, `app-pt_BR` and `app.sr@latin`.
LANGUAGE_AT_END = re.compile(r"(?<![^-._])[a-z]{2}([-_][A-Z][a-z]{3})?([-_][A-Z]{2})?(@\w+)?\Z")
# Lower numbers have forms of their own in Arabic, Slavic and other languages.
PLURAL_NUMBERS = range(5, 21)


class Message(NamedTuple):
    """A msgid or msgid_plural, with the msgstr that translates it."""

    row: int
    source: str
    target: str
    # Why the two are no pair, or "".
    reason: str
    # 0 for the msgid and 1 for msgid_plural. Further forms count on.
    part: int
    entry: POEntry


class Catalog:
    def __init__(self, file: NamedPath, request: ReadRequest, findings: Findings) -> None:
        self.file, self.reader = file, EntryReader(file, request, findings)
        first = next((entry for entry, _ in self.reader.entries()), None)
        self._header = header = header_fields(first) if first and is_header(first) else {}
        # By gettext's convention, msgids are English.
        self.source_language = locale_name(header.get("x-source-language", "")) or "en"
        self.path_language, is_sure = _language_in_path(PurePath(str(file)))
        # The language that the path names, unless the header has another.
        self.filed_under = self.path_language
        declared = locale_name(header.get("language", ""))
        # The header's language and the folder's, if they contradict each other.
        self.conflict: tuple[str, ...] = ()
        if declared and self.filed_under and not _are_alike(declared, self.filed_under):
            self.conflict = (declared, self.filed_under) if is_sure else ()
            self.filed_under = ""
        # The language of the msgstrs, or "" if nothing tells it.
        team = header.get("x-poedit-language") or header.get("language-team", "").partition("<")[0]
        self.language = max(declared, self.filed_under, key=len) or tag_of(team) or ""

    def messages(self) -> Iterator[Message]:
        """Every text of the catalog, in the order of their rows."""
        forms = _plural_forms(self._header)
        for entry, rows in self.reader.entries():
            if is_header(entry):
                header = header_fields(entry)
                if header.get("language") != self._header.get("language"):
                    problem = "a catalog in another language starts; keep each in a file of its own"
                    raise self.reader.error(rows[0], problem)
                forms = _plural_forms(header)
            elif entry.msgstr_plural:
                yield from _plural_messages(entry, rows, forms)
            else:
                yield Message(rows[0], entry.msgid, entry.msgstr, _reason(entry), 0, entry)


def key_among(sample: Sequence[Message]) -> str | None:
    """One of the msgids, if most of them are keys and no text."""
    keys = [it.source for it in sample if KEY.fullmatch(it.source) and it.source != it.target]
    return keys[0] if 2 * len(keys) > len(sample) else None


def _plural_messages(
    entry: POEntry, rows: list[int], forms: tuple[int, int] | None
) -> Iterator[Message]:
    texts, reason = entry.msgstr_plural, _reason(entry)
    if not forms:
        forms = 0, min(1, len(texts) - 1)
        reason = reason or (NO_PLURAL_RULE if len(texts) > 2 and any(texts.values()) else "")
    for part, source in enumerate([entry.msgid, entry.msgid_plural]):
        yield Message(rows[part], source, texts.get(forms[part], ""), reason, part, entry)
    for row, (form, text) in zip(rows[2:], texts.items(), strict=True):
        if form not in forms:
            yield Message(row, entry.msgid_plural, text, OTHER_PLURAL, 2 + form, entry)


def _plural_forms(header: dict[str, str]) -> tuple[int, int] | None:
    """The numbers of the forms for one and for many, if the header has a rule that works."""
    expression = re.search(r"\bplural\s*=([^;]*)", header.get("plural-forms", ""))
    with suppress(ValueError, ArithmeticError, SyntaxError):
        form_of = gettext.c2py(expression[1].strip() if expression else "")
        singular = form_of(1)
        plurals = (form for form in map(form_of, PLURAL_NUMBERS) if form != singular)
        return singular, next(plurals, singular)
    return None


def _reason(entry: POEntry) -> str:
    if entry.obsolete:
        return OBSOLETE
    if CREDITS.match(entry.msgid) or (entry.msgctxt and CREDITS.match(entry.msgctxt)):
        return NOT_TRANSLATABLE
    return FUZZY if "fuzzy" in entry.flags or CONFLICT_MARK in entry.msgstr else ""


def is_header(entry: POEntry) -> bool:
    return not entry.msgid and entry.msgctxt is None and not entry.obsolete


def header_fields(header: POEntry) -> dict[str, str]:
    fields = (line.partition(":") for line in header.msgstr.split("\n"))
    return {name.strip().lower(): value.strip() for name, _, value in fields}


def locale_name(name: str) -> str:
    """A locale as a language's name: `uz-Cyrl_UZ` for `uz_UZ.UTF-8@cyrillic`. "" if it is none."""
    name = re.sub(r"\.[\w-]+|@euro", "", name[:LONGEST_NAME])
    if "@" in name and (script := written_script(name)):
        return re.sub("^[a-z]+", rf"\g<0>-{script}", name.partition("@")[0])
    return name if is_language(name) else tag_of(name) or ""


def _language_in_path(path: PurePath) -> tuple[str, bool]:
    """The language that the path names, and whether it is the folder that gettext goes by."""
    if path.parent.name == "LC_MESSAGES" and (language := locale_name(path.parent.parent.name)):
        return language, True
    for name in re.sub(r"(?i)\.pot?(\.\w+)?\Z", "", path.name), path.parent.name:
        if (found := LANGUAGE_AT_END.search(name)) and known_language(found[0]):
            return locale_name(found[0]), False
    return "", False


def _are_alike(one: str, other: str) -> bool:
    """Whether both may name one variety, as `pt` and `pt_BR` do, or `no` and `nb`."""
    codes = {known_language(one), known_language(other)}
    return bool(closest_name(one, [other])) or codes in ({"no", "nb"}, {"no", "nn"})
