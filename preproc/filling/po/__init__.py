"""Filling in the msgstrs of a gettext catalog. Every other line is copied as it was written."""

from collections.abc import Iterator
from itertools import chain, islice

from polib import POEntry

from preproc import messages
from preproc.corpus.formats.reading.catalogs.catalog import CREDITS, KEY, is_header
from preproc.corpus.formats.reading.languages.names import names_language
from preproc.errors import PreprocError
from preproc.filling.accelerators import Accelerators
from preproc.filling.interface import FillJob, OtherLanguages, TextTranslator
from preproc.filling.line_files import encoded
from preproc.filling.po.header import Header
from preproc.filling.po.written import WrittenEntry, written_entries
from preproc.filling.strings import translate_strings

ENTRIES_AT_A_TIME = 2000
# With fewer keys than this, a catalog is not taken for one of keys.
FEWEST_KEYS = 3


def fill(job: FillJob) -> Iterator[bytes]:
    entries = written_entries(job.original)
    if sample := [*islice(entries, ENTRIES_AT_A_TIME)]:
        header = Header(sample.pop(0) if is_header(sample[0].entry) else None, job.original)
        filler = CatalogFiller(job, header, sample)
        yield from encoded(job.original, filler.texts(chain(sample, entries)), header.text)


class CatalogFiller:
    def __init__(self, job: FillJob, header: Header, sample: list[WrittenEntry]) -> None:
        """`sample` has the first entries, which show the catalog's habits."""
        self._job, self._header = job, header
        msgids = [it.entry.msgid for it in sample if it.entry.msgid and not it.entry.obsolete]
        keys = [*filter(KEY.fullmatch, msgids)]
        if len(keys) >= FEWEST_KEYS and 2 * len(keys) > len(msgids):
            raise PreprocError(
                f"{job.original.name} has keys for msgids, such as {keys[0]!r}, and so no text to "
                "translate; export it as XLIFF, or with the source text as its msgids"
            )
        self._translator = self._choose_translator(sample)
        self._accelerators = Accelerators(msgids)
        header.choose_plural_rule(self._translator.target)
        # The lines of the entries whose translation would crash the program.
        self._unsafe: list[int] = []

    def texts(self, entries: Iterator[WrittenEntry]) -> Iterator[str]:
        while batch := [*islice(entries, ENTRIES_AT_A_TIME)]:
            wanted = [self._sources(written) for written in batch]
            strings = [
                (source, written.entry.flags)
                for written, sources in zip(batch, wanted, strict=True)
                for source in sources.values()
            ]
            done = iter(translate_strings(strings, self._translator.translate, self._accelerators))
            for written, sources in zip(batch, wanted, strict=True):
                yield self._filled(written, {form: next(done) for form in sources})
        if self._unsafe:
            messages.warn(
                f"{self._job.original.name}: {messages.plural(len(self._unsafe), 'message')} got "
                "no translation, as the model's would break the format string; the first is in "
                f"line {self._unsafe[0]}"
            )

    def _choose_translator(self, sample: list[WrittenEntry]) -> TextTranslator:
        """An untranslated catalog in its msgids' language, as Django has, is a template."""
        source, target = self._header.languages
        try:
            return self._job.translator_for(source, target)
        except OtherLanguages:
            msgstrs = (it.entry.msgstr or any(it.entry.msgstr_plural.values()) for it in sample)
            is_unused = self._job.retranslate or not any(msgstrs)
            if not (is_unused and names_language(target, source or "en")):
                raise
        translator = self._job.translator_for(target, "")
        messages.warn(
            f"{self._job.original.name} has Language: {target}, and is taken for a template; "
            f"set its translation's Language to {translator.target}"
        )
        return translator

    def _sources(self, written: WrittenEntry) -> dict[int, str]:
        """The text to translate for each of the entry's msgstrs that is to be filled, by number."""
        entry, tally = written.entry, self._job.tally
        if is_header(entry) and written.msgstrs:
            self._header.check_same_language(written)
        if entry.obsolete or not entry.msgid:
            return {}
        sources = self._header.plural_sources(entry) if entry.msgstr_plural else [entry.msgid]
        existing = entry.msgstr_plural or {0: entry.msgstr}
        is_text = self._is_text(entry)
        replaces = self._job.retranslate and is_text
        wanted = {form: it for form, it in enumerate(sources) if replaces or not existing.get(form)}
        tally.kept += not wanted
        tally.left += bool(wanted) and not is_text
        return wanted if is_text else {}

    def _is_text(self, entry: POEntry) -> bool:
        """False for translators' credits and for keys, such as `menu.open` or `default:LTR`."""
        if CREDITS.match(entry.msgid) or CREDITS.match(entry.msgctxt or ""):
            return False
        label, _ = self._accelerators.removed(entry.msgid)
        return not (KEY.fullmatch(label) and {*label} & {*"._:"})

    def _filled(self, written: WrittenEntry, translations: dict[int, str]) -> str:
        if not all(translations.values()):
            self._unsafe.append(written.row)
        elif translations:
            self._job.tally.filled += 1
            self._header.admit(translations.values())
            return written.with_msgstrs(translations, self._header.form_count(written.entry))
        return written.text
