"""One unit: which of its texts need a translation, and the splices that put those in."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from preproc.corpus.formats.reading.memories.states import trados_state, unit_state
from preproc.filling.interface import FillJob
from preproc.filling.xliff import states
from preproc.filling.xliff.elements import Changes, Element, Splice, name_in, with_attributes
from preproc.filling.xliff.inline import Gap, InlineText, UnitContext

INHERITED = {"source-language", "srcLang", "target-language", "trgLang", "translate", "xml:space"}


class Inherited(NamedTuple):
    """What an element takes from those around it."""

    source_language: str = ""
    target_language: str = ""
    is_translatable: bool = True
    keeps_spaces: bool = False

    def within(self, attributes: Mapping[str, str]) -> "Inherited":
        if INHERITED.isdisjoint(attributes):
            return self
        get = attributes.get
        return Inherited(
            get("source-language") or get("srcLang") or self.source_language,
            get("target-language") or get("trgLang") or self.target_language,
            get("translate") != "no" if "translate" in attributes else self.is_translatable,
            get("xml:space") == "preserve" if "xml:space" in attributes else self.keeps_spaces,
        )


class Filling(ABC):
    """A <trans-unit> of XLIFF 1, or a <unit> of XLIFF 2. Translate `gaps`, then call `splices`."""

    def __init__(
        self, unit: Element, inherited: Inherited, context: UnitContext, job: FillJob
    ) -> None:
        self.unit, self._inherited, self._context = unit, inherited, context
        self._job, self._phrase = job, context.phrase
        # By the element that holds the source.
        self.gaps: dict[Element, Gap] = {}
        self._find_gaps()

    @abstractmethod
    def splices(self, language: str) -> Iterator[Splice]:
        """`language` is the translations' language, for a file that does not name it."""

    @abstractmethod
    def _find_gaps(self) -> None:
        """Call `_consider` for each of the unit's texts."""

    def _consider(
        self,
        source: Element,
        target: Element | None,
        values: Mapping[str, str],
        inherited: Inherited,
        *,
        is_pending: bool,
    ) -> None:
        """Count a text, and make it a gap if it needs one. `values` has the attributes of state."""
        text, tally = InlineText(source, self._context), self._job.tally
        if not inherited.is_translatable or states.is_locked(values):
            tally.left += bool(text.text)
        elif not (text.text or source.children):
            return
        elif target and self._is_kept(text, target, values, is_pending=is_pending):
            tally.kept += 1
        else:
            tally.filled += 1
            self.gaps[source] = Gap(text, inherited.keeps_spaces)

    def _is_kept(
        self, source: InlineText, target: Element, values: Mapping[str, str], *, is_pending: bool
    ) -> bool:
        if self._job.retranslate:
            return False
        if states.is_confirmed(values, self._phrase):
            return True
        if not (source.text and target.children):
            return bool(target.children)
        text = InlineText(target, self._context.apart()).text
        return bool(text) and not (is_pending and text.split() == source.text.split())

    def _target(
        self, source: Element, target: Element | None, content: str, changes: Changes
    ) -> Splice:
        """The splice that refills a target, or adds one after `source`."""
        # The codes may need the namespaces that the source declares.
        shared = {
            name: value
            for name, value in source.attributes.items()
            if name == "xml:space" or name.startswith("xmlns")
        }
        if target:
            return target.refilled(content, {**shared, **changes})
        prefix, colon, _ = name_in(source.start_tag).rpartition(":")
        name, end = f"{prefix}{colon}target", source.end
        start_tag = with_attributes(f"<{name}>", {**shared, **changes})
        return Splice(end, end, f"{source.indent}{start_tag}{content}</{name}>")


class SegmentedUnit(Filling):
    """XLIFF 2's <unit>, which has segments and the ignorable text between them."""

    def _find_gaps(self) -> None:
        if data := self.unit.find("originaldata"):
            self._context.data = {item.attributes.get("id"): item.text for item in data.elements()}
        self._parts = [
            (part, source, part.find("target"))
            for part in self.unit.elements()
            if part.name in ("segment", "ignorable") and (source := part.find("source"))
        ]
        before = None
        for part, source, target in self._parts:
            if before and not source.text[:1].isspace():
                before.is_followed = True
            if part.name == "segment":
                values = self.unit.attributes | part.attributes
                inherited = self._inherited.within(part.attributes).within(source.attributes)
                is_pending = unit_state(values, self._phrase).is_pending
                self._consider(source, target, values, inherited, is_pending=is_pending)
            else:
                InlineText(source, self._context)  # a protected stretch may start or end in it
            before = self.gaps.get(source)

    def splices(self, language: str) -> Iterator[Splice]:
        for part, source, target in self._parts:
            if gap := self.gaps.get(source):
                yield part.retagged(states.XLIFF_2)
                yield self._target(source, target, gap.content, {})
            elif part.name == "ignorable" and not target:
                # The end of a code may be in a segment, and needs its start among the targets.
                yield self._target(source, None, source.content, {})


class TransUnit(Filling):
    """XLIFF 1's <trans-unit>, whose <seg-source> may mark its sentences."""

    def _find_gaps(self) -> None:
        unit = self.unit
        source, segmented = unit.find("source"), unit.find("seg-source")
        self._last_source, self._old = segmented or source, unit.find("target")
        self._sentences = _sentences(segmented) if segmented else {}
        self._old_sentences = _sentences(self._old) if self._old and segmented else {}
        self._trados = _trados_segments(unit)
        if not (source := source or segmented):
            return
        values = unit.attributes | (self._old.attributes if self._old else {})
        inherited = self._inherited.within(source.attributes)
        pairs = {key: (mark, self._old_sentences.get(key)) for key, mark in self._sentences.items()}
        if not pairs or (self._has_other_sentences(source, values) and not self._job.retranslate):
            self._sentences = {}
            pairs = {(next(iter(self._trados), ""), 0): (source, self._old)}
        self._sources = {source: mid for (mid, _), (source, _) in pairs.items()}
        before = None
        for (mid, _), (source, target) in pairs.items():
            trados = self._trados[mid].attributes if mid in self._trados else None
            state = trados_state(trados) if trados else unit_state(values, self._phrase)
            own_values = values | trados if trados else values
            if before and not source.text[:1].isspace():
                between = unit.window.text(before.source.element.end, source.start)
                before.is_followed = not between or between[0] + between[-1] == "<>"
            inherited_here = inherited.within(source.attributes)
            self._consider(source, target, own_values, inherited_here, is_pending=state.is_pending)
            before = self.gaps.get(source)

    def _has_other_sentences(self, source: Element, values: Mapping[str, str]) -> bool:
        """Whether the target has a translation that is not cut into the source's sentences."""
        if not self._old or self._old_sentences:
            return not self._old_sentences.keys() <= self._sentences.keys()
        is_pending = bool(self._trados) or unit_state(values, self._phrase).is_pending
        text = InlineText(source, self._context.apart())
        return self._is_kept(text, self._old, values, is_pending=is_pending)

    def splices(self, language: str) -> Iterator[Splice]:
        unit, source, old = self.unit, self._last_source, self._old
        assert source
        unit_changes = states.dialects_changes(unit.attributes, self._phrase)
        has_state = old is not None and "state" in old.attributes
        changes = {**states.XLIFF_1} if has_state or not (self._trados or unit_changes) else {}
        if not self._inherited.target_language or "xml:lang" in source.attributes:
            named = old and old.attributes.get("xml:lang")
            changes["xml:lang"] = named or self._inherited.target_language or language or None
        if unit.attributes.get("approved") == "yes":
            unit_changes = {**unit_changes, "approved": "no"}
        if unit_changes:
            yield unit.retagged(unit_changes)
        for mid in {self._sources[source] for source in self.gaps} & self._trados.keys():
            yield self._trados[mid].retagged(states.TRADOS)
        yield self._target(source, old, self._content(source), changes)

    def _content(self, segmented: Element) -> str:
        """The target's content, with the sentences that it keeps."""
        if not self._sentences:
            (gap,) = self.gaps.values()
            return gap.content
        old, old_sentences = self._old, self._old_sentences
        is_in_place = old and old_sentences.keys() == self._sentences.keys()
        splices = []
        for key, sentence in self._sentences.items():
            place = old_sentences[key] if is_in_place else sentence
            if sentence in self.gaps:
                splices.append(place.refilled(self.gaps[sentence].content, {}))
            elif key in old_sentences:
                splices.append(Splice(place.start, place.end, old_sentences[key].markup))
        frame = old if old and is_in_place else segmented
        return frame.window.spliced(frame.content_start, frame.content_end, splices)


def _sentences(text: Element) -> dict[tuple[str, int], Element]:
    """The outermost <mrk mtype="seg">, by their `mid` and how often that has come before."""
    sentences, seen, end = {}, defaultdict[str, int](int), 0
    for mark in text.descendants():
        if mark.name == "mrk" and mark.attributes.get("mtype") == "seg" and mark.start >= end:
            mid, end = mark.attributes.get("mid", ""), mark.end
            sentences[mid, seen[mid]] = mark
            seen[mid] += 1
    return sentences


def _trados_segments(unit: Element) -> dict[str, Element]:
    """Each <sdl:seg>, by the `mid` of its sentence."""
    return {
        segment.attributes.get("id", "").replace(" ", "_x0020_"): segment
        for child in unit.elements()
        if child.name.endswith("seg-defs")
        for segment in child.elements()
    }
