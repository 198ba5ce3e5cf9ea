"""Filling in XLIFF's targets. The file is streamed, and all other bytes are passed on."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from preproc import messages
from preproc.corpus.formats.reading.markup import DECLARATION
from preproc.filling.interface import FillJob, OtherLanguages, TextTranslator
from preproc.filling.xliff.elements import Element, Splice
from preproc.filling.xliff.inline import UnitContext, translate_gaps
from preproc.filling.xliff.locks import LockedTexts, holds_locked_text
from preproc.filling.xliff.parsing import ParsedUnit, UnitParser, revealed
from preproc.filling.xliff.units import Filling, Inherited, SegmentedUnit, TransUnit
from preproc.text.languages import known_language

# Enough to sort into even batches.
UNITS_AT_A_TIME = 1000
# Fewer units are translated once this much of the file is held, as with embedded originals.
WINDOW_BYTES = 8 << 20


def fill(job: FillJob) -> Iterator[bytes]:
    for text in _XliffFiller(job).texts():
        yield job.original.encode(revealed(text), "xmlcharrefreplace")


class _XliffFiller:
    def __init__(self, job: FillJob) -> None:
        self._job, self._parser, self._locks = job, UnitParser(job.original), LockedTexts()
        # By the declared source and target language.
        self._translators: dict[tuple[str, str], TextTranslator] = {}
        self._refusals: dict[tuple[str, str], OtherLanguages] = {}

    def texts(self) -> Iterator[str]:
        parser, window = self._parser, self._parser.window
        for text in chain(filter(None, self._job.original.texts(DECLARATION)), [""]):
            parser.add(text)
            is_full = len(parser.units) > UNITS_AT_A_TIME or len(window.data) > WINDOW_BYTES
            if text and is_full and (ready := self._ready_units()):
                yield window.take(ready[-1].element.end, self._splices(ready))
        splices = self._splices(parser.units)
        if self._refusals and not self._translators:
            raise next(iter(self._refusals.values()))
        for refusal in self._refusals.values():
            messages.warn(f"some units are left out: {refusal}")
        yield window.take(parser.bytes_fed, splices)

    def _ready_units(self) -> list[ParsedUnit]:
        """Take the parsed units up to the last with a text, whose locked parts may yet follow."""
        units = self._parser.units
        texts = (
            at for at in reversed(range(len(units))) if not holds_locked_text(units[at].element)
        )
        ready = units[: next(texts, len(units))]
        del units[: len(ready)]
        return ready

    def _splices(self, units: list[ParsedUnit]) -> list[Splice]:
        job, parser = self._job, self._parser
        is_unicode = job.original.encoding.startswith("utf")
        fillings: dict[TextTranslator, list[Filling]] = defaultdict(list)
        for element, inherited in units:
            if holds_locked_text(element):
                self._locks.store(element)
            elif translator := self._translator(_languages(element, inherited)):
                kind: type[Filling] = SegmentedUnit if element.name == "unit" else TransUnit
                context = UnitContext(parser.line_end or "\n", is_unicode, parser.phrase)
                if (filling := kind(element, inherited, context, job)).gaps:
                    fillings[translator].append(filling)
            else:
                job.tally.left += 1
        splices = [*self._declaring_target()]
        for translator, alike in fillings.items():
            translate_gaps(
                [gap for unit in alike for gap in unit.gaps.values()], translator.translate
            )
            language = _language_tag(translator.target)
            for filling in alike:
                new = [*filling.splices(language)]
                splices += self._locks.with_copies(filling.unit, new) if self._locks else new
        return splices

    def _translator(self, languages: tuple[str, str]) -> TextTranslator | None:
        """None for other languages than the model's, since a further <file> may suit it."""
        if languages not in self._translators and languages not in self._refusals:
            try:
                self._translators[languages] = self._job.translator_for(*languages)
            except OtherLanguages as refusal:
                self._refusals[languages] = refusal
        return self._translators.get(languages)

    def _declaring_target(self) -> Iterator[Splice]:
        """XLIFF 2 must name its target language once it has targets."""
        root, self._parser.root = self._parser.root, None
        declared = root.attributes if root else {}
        if root and self._translators and "srcLang" in declared and not declared.get("trgLang"):
            target = next(iter(self._translators.values())).target
            yield root.retagged({"trgLang": _language_tag(target) or "und"})


def _languages(unit: Element, inherited: Inherited) -> tuple[str, str]:
    """The languages that the unit's own texts declare, or else those of its file."""
    source, target = (
        text.attributes.get("xml:lang") if (text := unit.find(name)) else None
        for name in ("source", "target")
    )
    return source or inherited.source_language, target or inherited.target_language


def _language_tag(name: str) -> str:
    """A model's language as XML writes one, or "" if it has a name such as `tgt`."""
    from langcodes import standardize_tag

    return standardize_tag(name) if known_language(name) else ""
