"""XLIFF 1.2 and 2, and the variants of Trados, memoQ and Phrase."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from preproc.corpus.formats.interface import (
    NOT_TRANSLATABLE,
    Findings,
    Format,
    PairBatch,
    ReadRequest,
    Shard,
)
from preproc.corpus.formats.reading.memories import states
from preproc.corpus.formats.reading.memories.codes import UNNAMED, text_of_code
from preproc.corpus.formats.reading.memories.dialects import with_phrase_codes
from preproc.corpus.formats.reading.memories.inline import CODES, UnitReader
from preproc.corpus.formats.reading.memories.segments import (
    FORMATTING,
    Code,
    Role,
    Segment,
    has_text,
    plain,
)
from preproc.corpus.formats.reading.memories.xliff_codes import LOCKED, XliffCodes
from preproc.text.languages import known_language

# A unit's element in XLIFF 1.2, and in XLIFF 2.
UNITS = ("trans-unit", "segment")
TEXTS = ("source", "seg-source", "target")
# The elements from which a unit inherits `translate`.
CONTAINERS = ("file", "group", "unit")
# The elements that define a code of Trados or Phrase, with their parents.
DEFINITIONS = ("tag", "tag-defs"), ("mark", "tunit-metadata"), ("mark", "tunit-target-metadata")
# The most units of locked texts that are held after the unit that refers to them.
MOST_WAITING = 1000
# The `restype` of the unit that holds a converted PO file's header.
PO_HEADER = "x-gettext-domain-header"
PHRASE_NAMESPACE = "http://www.memsource.com/mxlf"


class Xliff(Format):
    keys = frozenset({"columns", "extra_columns", "fuzzy", "inline"})
    unit = "unit"

    def read(self, shard: Shard, request: ReadRequest, findings: Findings) -> Iterator[PairBatch]:
        return _XliffReader(shard, request, findings).batches()


def phrase_prefix(root_attributes: dict[str, str]) -> str | None:
    """The prefix of Phrase's elements and attributes, such as `m:`, in a file of Phrase."""
    for name, value in root_attributes.items():
        if name.startswith("xmlns:") and value.startswith(PHRASE_NAMESPACE):
            return f"{name.removeprefix('xmlns:')}:"
    return None


@dataclass(slots=True)
class _Unit:
    # The source's and the target's language.
    names: list[str]
    # The attributes of the unit, of its texts, and of the <unit> around a segment.
    values: dict[str, str]
    is_translatable: bool = True
    # The texts, by their tags.
    texts: dict[str, Segment] = field(default_factory=dict)
    # The sentences that XLIFF 1.2 marks within a unit, by their text's tag and their `mid`.
    sentences: dict[str, dict[str, list[str | Code]]] = field(default_factory=dict)
    # Trados's state of each sentence, by its `mid`.
    trados_states: dict[str, states.State] = field(default_factory=dict)
    # The ids of the units that hold its locked texts.
    locks: list[str] = field(default_factory=list)


class _XliffReader(UnitReader):
    format = "xliff"

    def __init__(self, shard: Shard, request: ReadRequest, findings: Findings) -> None:
        super().__init__(shard, request, findings)
        self._codes = XliffCodes(request, self.error)
        # The file's languages, and the attributes of the <unit> around a segment.
        self._names = ["", ""]
        self._outer_values: dict[str, str] = {}
        # The value of `translate` in each open container.
        self._translate = ["yes"]
        self._unit = _Unit([], {})
        # A unit whose locked texts may follow it, and the units of those texts.
        self._waiting: list[_Unit] = []
        self._text_tag = ""
        # The open sentence: its `mid`, the depth of its <mrk>, and where it starts in the text.
        self._sentence: tuple[str, int, int] | None = None
        # The prefix of Phrase's elements, in a file of Phrase, and the unit's codes by number.
        self._phrase: str | None = None
        self._marks: dict[str, Code] = {}
        # The id of the open definition of a code, and its parts with their attributes.
        self._defined = ""
        self._parts: dict[str, tuple[dict[str, str], Segment]] = {}
        self._has_target = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in UNITS:
            self.unit_start = self.parser.CurrentByteIndex
            is_translatable = attributes.get("translate", self._translate[-1]) != "no"
            is_translatable &= attributes.get("restype") != PO_HEADER
            self._unit = _Unit([*self._names], self._outer_values | attributes, is_translatable)
            if self.has_codes:
                self.has_codes, self._marks = bool(self._waiting), {}
                self._codes.start_unit()
        elif tag in TEXTS:
            # Suggestions, such as <alt-trans>, have a <source> and a <target> too.
            if self.tags[-1] in UNITS:
                self._start_side(tag, attributes)
        elif tag in CONTAINERS:
            self._translate.append(attributes.get("translate", self._translate[-1]))
            if tag == "unit":
                self._outer_values, self._codes.data = attributes, {}
            elif tag == "file":
                self._codes.start_file(attributes)
                if "source-language" in attributes:
                    self._names = [
                        attributes["source-language"],
                        attributes.get("target-language", ""),
                    ]
        elif tag == "xliff":
            self._names = [attributes.get("srcLang", ""), attributes.get("trgLang", "")]
            self._phrase = phrase_prefix(attributes)
        else:
            self._start_stored(tag.rpartition(":")[2], attributes)

    def _start_side(self, tag: str, attributes: dict[str, str]) -> None:
        unit, side = self._unit, int(tag == "target")
        declared, inherited = attributes.get("xml:lang", ""), unit.names[side]
        if declared and (not inherited or known_language(declared) != known_language(inherited)):
            unit.names[side] = declared
        unit.values |= attributes
        self._text_tag, unit.texts[tag] = tag, self.start_text()

    def _start_stored(self, name: str, attributes: dict[str, str]) -> None:
        """Handle an element that may store a code or a state apart from the text."""
        parent, id = self.tags[-1].rpartition(":")[2], attributes.get("id", "")
        if name == "originaldata" and parent == "unit":
            self.unit_start, self._codes.data = self.parser.CurrentByteIndex, {}
        elif name == "data" and self.tags[-2:] == ["unit", "originaldata"]:
            self._codes.data[id] = self.start_text()
        elif name == "seg" and parent == "seg-defs":
            self._unit.trados_states[id.replace(" ", "_x0020_")] = states.trados_state(attributes)
        elif (name, parent) in DEFINITIONS:
            self._defined, self._parts = id, {}
        elif self._defined and (name in CODES or name in ("type", "content")):
            self._parts[name] = attributes, self.start_text()

    def _end_definition(self, name: str) -> None:
        """Store Trados's <tag> or Phrase's <mark>."""
        id, self._defined = self._defined, ""
        contents = {part: plain(text) for part, (_, text) in self._parts.items()}
        if name == "mark":
            content = contents.get("content", "")
            text = text_of_code(content, contents.get("type", ""))
            self._marks.setdefault(id, Code(text, id=id, content=content))
            self.has_codes = True
        for part in CODES.keys() & contents.keys():
            self._codes.define(id, CODES[part], self._parts[part][0], contents[part])

    def code(self, tag: str, attributes: dict[str, str], content: str, role: Role) -> Code:
        if "xid" in attributes and attributes["xid"].startswith(LOCKED):
            self._unit.locks.append(attributes["xid"])
            return Code(UNNAMED, content=attributes["xid"])
        return self._codes.code(tag, attributes, content, role)

    def span(self, tag: str, attributes: dict[str, str]) -> tuple[Code, Code]:
        # Most spans have only an id, and so are formatting.
        is_bare = len(attributes) == 1 and "id" in attributes
        if (
            is_bare
            and self.request.inline != "keep"
            and not self._codes.is_stored(attributes["id"])
        ):
            return FORMATTING, FORMATTING
        return super().span(tag, attributes)

    def start_mark(self, attributes: dict[str, str]) -> None:
        if attributes.get("mtype") == "seg" and not self._sentence:
            self._sentence = attributes.get("mid", ""), len(self.tags), len(self.text)

    def end_mark(self) -> None:
        if self._sentence and self._sentence[1] == len(self.tags):
            (mid, _, start), self._sentence = self._sentence, None
            sentences = self._unit.sentences.setdefault(self._text_tag, {})
            sentences.setdefault(mid or f"#{len(sentences)}", []).extend(self.text[start:])

    def end(self, tag: str) -> None:
        if tag in UNITS:
            self.unit_start = None
            self._end_unit(self._unit)
        elif tag in CONTAINERS:
            self._translate.pop()
            self._add_waiting()
        elif tag == "originaldata" and self.tags[-1] == "unit":
            self.unit_start = None
        elif self._defined and (name := tag.rpartition(":")[2]) in ("tag", "mark"):
            self._end_definition(name)
        elif not self.tags:
            self._add_waiting()

    def _end_unit(self, unit: _Unit) -> None:
        """Add the unit, or let it wait for the units that hold its locked texts."""
        if is_locked := unit.values.get("id", "").startswith(LOCKED):
            self._codes.lock(unit.values["id"], unit.texts.get("source", ()))
        if self._waiting and (not is_locked or len(self._waiting) > MOST_WAITING):
            self._add_waiting()
        if self._waiting or (unit.locks and not all(map(self._codes.has_locked, unit.locks))):
            self._waiting.append(unit)
        else:
            self._add(unit)

    def _add_waiting(self) -> None:
        for unit in self._waiting:
            self._add(unit)
        self._waiting.clear()

    def _add(self, unit: _Unit) -> None:
        """Add a pair for each sentence that the unit marks, or else one for the whole unit."""
        texts = unit.texts
        source, target = texts.get("source", texts.get("seg-source")), texts.get("target")
        names = self._language_names(unit.names, has_target=target is not None)
        sources, targets = unit.sentences.get("seg-source"), unit.sentences.get("target", {})
        if sources and (targets or not has_text(target or ())):
            for mid in sources | targets:
                self._add_pair(unit, names, mid, sources.get(mid), targets.get(mid))
        else:
            self._add_pair(unit, names, next(iter(unit.trados_states), ""), source, target)
        if unit.locks:
            self._codes.unlock(unit.locks)

    def _add_pair(
        self,
        unit: _Unit,
        names: tuple[str, ...],
        mid: str,
        source: Segment | None,
        target: Segment | None,
    ) -> None:
        if unit.locks or self._phrase:
            source, target = (text and self._completed(text) for text in (source, target))
        state = unit.trados_states.get(mid)
        reason, is_pending = state or states.unit_state(unit.values, self._phrase)
        # What is not yet translated has an empty target, only the codes, or a copy.
        if not (target and has_text(target)) or (
            is_pending and plain(target) == plain(source or ())
        ):
            target = reason = None
        if not unit.is_translatable:
            reason = NOT_TRANSLATABLE
        else:
            self._has_target = self._has_target or target is not None
            self.findings.is_untranslated = not self._has_target
            # The target's state matters only if the target is read.
            if reason and (None in (places := self.languages.places(names)) or 1 not in places):
                reason = None
        is_waived = reason and self.request.waives(reason)
        self.add_unit(names, (source, target), unit.values, None if is_waived else reason)

    def _completed(self, text: Segment) -> Segment:
        """The text with its locked parts, and with Phrase's codes, which are defined after it."""
        self.has_codes = True
        text = self._codes.with_locked_text(text)
        return with_phrase_codes(text, self._marks) if self._phrase else text

    def _language_names(self, names: list[str], *, has_target: bool) -> tuple[str, ...]:
        """The unit's two languages. An unnamed target is taken for the other wanted one."""
        source, target = names
        if target or not has_target:
            return source, target
        self.languages.learn([source])
        others = [name for name in self.request.languages if not self.languages.means(source, name)]
        if len(others) != 1 or len(self.request.languages) == 1:
            return source, target
        warning = f"{self.file} does not name its target language, which is taken for {others[0]}"
        self.findings.warn_once(warning)
        return source, others[0]
