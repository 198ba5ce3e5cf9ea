"""XLIFF 1.2 and 2, and the variants of translators' tools, such as SDLXLIFF."""

from collections.abc import Iterator

from preproc.corpus.formats.interface import Findings, Format, PairBatch, ReadRequest, Shard
from preproc.corpus.formats.reading.inline import BREAK_CODE, UnitReader, plain
from preproc.text.languages import known_language

# A unit's element in XLIFF 1.2, and in XLIFF 2.
UNITS = ("trans-unit", "segment")
TEXTS = ("source", "seg-source", "target")
MOST_CODES = 1000
# In these states, a target may be a copy of its source.
UNTRANSLATED = {"new", "needs-translation", "initial"}


class Xliff(Format):
    keys = frozenset({"columns", "extra_columns"})
    unit = "unit"

    def read(self, shard: Shard, request: ReadRequest, findings: Findings) -> Iterator[PairBatch]:
        return _XliffReader(shard, request, findings).batches()


class _XliffReader(UnitReader):
    format = "xliff"

    def __init__(self, shard: Shard, request: ReadRequest, findings: Findings) -> None:
        super().__init__(shard, request, findings)
        # The source's and the target's language, as the file has them and as the unit does.
        self._file_names = ["", ""]
        self._names = ["", ""]
        # The attributes of the <unit> around a segment, and those of the unit itself.
        self._outer_values: dict[str, str] = {}
        self._values: dict[str, str] = {}
        # The unit's texts, by their tags.
        self._texts: dict[str, list[str]] = {}
        # The sentences that XLIFF 1.2 marks within a unit, by their text's tag and their `mid`.
        self._sentences: dict[str, dict[str, list[str]]] = {}
        self._text_tag = ""
        # XLIFF 2 keeps the codes of a <unit> apart, by their ids.
        self._data: dict[str, list[str]] = {}
        # The open sentence: its `mid`, the depth of its <mrk>, and where it starts in the text.
        self._sentence: tuple[str, int, int] | None = None

    def start_structure(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in UNITS:
            self.unit_start = self.parser.CurrentByteIndex
            self._names = [*self._file_names]
            self._values = self._outer_values | attributes
            self._texts, self._sentences = {}, {}
        elif tag == "unit":
            self._outer_values, self._data = attributes, {}
        elif tag == "data" and self.tags[-1] == "originaldata" and len(self._data) < MOST_CODES:
            self._data[attributes.get("id", "")] = self.start_text()
        elif tag == "xliff" and "srcLang" in attributes:
            self._file_names = [attributes["srcLang"], attributes.get("trgLang", "")]
        elif tag == "file" and "source-language" in attributes:
            self._file_names = [
                attributes["source-language"],
                attributes.get("target-language", ""),
            ]
        # Suggestions, such as <alt-trans>, have a <source> and a <target> too.
        elif tag in TEXTS and self.tags[-1] in UNITS:
            side = int(tag == "target")
            declared, inherited = attributes.get("xml:lang", ""), self._names[side]
            if declared and (
                not inherited or known_language(declared) != known_language(inherited)
            ):
                self._names[side] = declared
            self._values |= attributes
            self._text_tag, self._texts[tag] = tag, self.start_text()

    def stands_for_break(self, attributes: dict[str, str]) -> bool:
        codes = [attributes.get(key, "") for key in ("disp", "equiv", "equiv-text")]
        codes.append("".join(self._data.get(attributes.get("dataRef", ""), ())))
        return any(code.isspace() or BREAK_CODE.fullmatch(code) for code in codes)

    def start_inline(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "mrk" and attributes.get("mtype") == "seg" and not self._sentence:
            self._sentence = attributes.get("mid", ""), len(self.tags), len(self.text or ())

    def end_inline(self, tag: str) -> None:
        if self._sentence and self._sentence[1] == len(self.tags):
            (mid, _, start), self._sentence = self._sentence, None
            sentences = self._sentences.setdefault(self._text_tag, {})
            sentences.setdefault(mid or f"#{len(sentences)}", []).extend((self.text or [])[start:])

    def end_structure(self, tag: str) -> None:
        if tag not in UNITS:
            return
        self.unit_start = None
        sources, targets = (self._sentences.get(text, {}) for text in TEXTS[1:])
        source, segmented, target = map(self._texts.get, TEXTS)
        if sources and (targets or not plain(target or ())):
            pairs = [(sources.get(mid), targets.get(mid)) for mid in sources | targets]
        else:
            pairs = [(segmented if source is None else source, target)]
        names = self._language_names(has_target=target is not None)
        is_pending = self._values.get("state") in UNTRANSLATED
        for source, target in pairs:
            # What is not yet translated has an empty target, or a copy.
            is_missing = not (text := plain(target or ())).strip()
            is_missing = is_missing or (is_pending and text == plain(source or ()))
            self.add_unit(names, [source, None if is_missing else target], self._values)

    def _language_names(self, *, has_target: bool) -> tuple[str, ...]:
        """The unit's two languages. An unnamed target is taken for the other wanted one."""
        source, target = self._names
        if target or not has_target:
            return source, target
        self.languages.learn([source])
        others = [name for name in self.request.languages if not self.languages.means(source, name)]
        if len(others) != 1 or len(self.request.languages) == 1:
            return source, target
        warning = f"{self.file} does not name its target language, which is taken for {others[0]}"
        self.findings.warn_once(warning)
        return source, others[0]
