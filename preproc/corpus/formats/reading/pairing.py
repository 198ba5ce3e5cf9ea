"""Pairing the segments of WMT's and IWSLT's sets, by language, translator and document."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain, cycle, repeat, zip_longest
from typing import NamedTuple

from preproc.corpus.formats.interface import Findings, Format, PairBatch, ReadRequest, Shard
from preproc.corpus.formats.reading.documents import ORIGINAL, DocumentStore, Version
from preproc.corpus.formats.reading.names import LanguageChoice
from preproc.corpus.formats.reading.units import UnitCollector
from preproc.errors import PreprocError
from preproc.files.reading.reader import BLOCK_BYTES

# Parsing's share of the progress bar.
PARSING = 0.6
# A longer document is never held, so its segments stay in their order.
MOST_REORDERED = 2000

# A segment's id, its text or None, and the other translators' texts joined by tabs.
Segment = tuple[str, str | None, str]


class DocumentFormat(Format):
    """A format of test sets. A subclass only parses a file into a `DocumentStore`."""

    takes_two_files = True
    has_references = True
    keys = frozenset({"columns", "translator"})
    unit = "segment"

    @abstractmethod
    def parse(
        self, store: DocumentStore, request: ReadRequest, findings: Findings
    ) -> Iterator[float]:
        """Fill the store from its file, and now and then yield the share that is read."""

    def read(self, shard: Shard, request: ReadRequest, findings: Findings) -> Iterator[PairBatch]:
        units = UnitCollector(shard, request, self.unit)
        with ExitStack() as stack:
            stores = [stack.enter_context(closing(DocumentStore(path))) for path in shard.files]
            for number, store in enumerate(stores):
                for share in self.parse(store, request, findings):
                    yield units.take(PARSING * (number + share) / len(stores))
                store.start_version("", "")
                if count := store.test_suite_documents:
                    findings.notes.append(f"{store.file}: skipped {count:,} test-suite document(s)")
            is_shared = len(stores) < len(request.languages)
            sides = [
                _Side(store, language, request, findings, is_shared=is_shared)
                for store, language in zip(cycle(stores), request.languages)
            ]
            _check_translator(sides, request)
            size, is_in_step = 0, True
            for number, segments in enumerate(_paired(sides, findings), 1):
                ids, texts, references = zip(*segments, strict=True)
                if is_in_step and all(ids) and ids[0] != ids[-1]:
                    is_in_step = False
                    _warn_of_order(f"segment {number}", ids, sides, findings)
                units.add(number, [*texts, references[-1]] if request.references else texts)
                if (size := size + 64 + sum(map(len, filter(None, texts)))) > BLOCK_BYTES:
                    yield units.take(PARSING + (1 - PARSING) * number / stores[0].segments)
                    size = 0
            yield units.take(1)


class _Passage(NamedTuple):
    """One document in one language. Its length is 0 if that language is missing."""

    name: str
    length: int
    # Read from the store on demand, and only once.
    segments: Iterable[Segment]


class _Side:
    """One language of a test set, and the choice among its translators."""

    def __init__(
        self,
        store: DocumentStore,
        language: str,
        request: ReadRequest,
        findings: Findings,
        *,
        is_shared: bool,
    ) -> None:
        """`is_shared` says that the store must hold the other language too."""
        self.store, self.language = store, language
        self._tags = self._find_tags(request, findings, is_shared=is_shared)
        # The number of documents that each translator has translated, and that any has.
        covered, translated = Counter[str](), 0
        for versions in map(self._by_translator, store.documents()):
            if ORIGINAL not in versions:
                covered.update(name for name in versions if versions[name].has_text)
                translated += any(version.has_text for version in versions.values())
        # The preferred translator comes first.
        self.translators = sorted(
            covered, key=lambda name: (name != request.translator, -covered[name], name)
        )
        self._others = sorted(self.translators[1:]) if request.references else []
        # Whether the user chose the translator, so that no other may fill a gap.
        self._is_chosen = request.translator in covered
        if len(covered) > 1:
            first, *others = self.translators
            told = f"{store.file}: the text in {language} is by the translator {first}"
            if covered[first] == translated:
                findings.notes.append(f"{told}; there is also {', '.join(others)}")
            elif not self._is_chosen:
                findings.warnings.append(
                    f"{told} in {covered[first]:,} of {translated:,} documents, as none covers "
                    "all, and by others in the rest; to leave those out, set "
                    + request.hint("translator", first)
                )

    def passage(self, document: Sequence[Version]) -> _Passage:
        """Choose among the versions of one document."""
        versions = self._by_translator(document)
        with_text = [
            name for name in self.translators if name in versions and versions[name].has_text
        ]
        names = self.translators[:1] if self._is_chosen else [*with_text, *versions]
        chosen = next((versions[name] for name in (ORIGINAL, *names) if name in versions), None)
        # As in sacreBLEU, a reference without any text is no reference.
        if not chosen or (
            chosen.language and chosen.translator != ORIGINAL and not chosen.has_text
        ):
            return _Passage(document[0].name, 0, ())
        others = [
            self.store.read(other)
            if other and other != chosen and other.segments == chosen.segments
            else repeat(["", ""])
            for other in map(versions.get, self._others)
        ]
        segments = (
            (id, text, "\t".join([other.replace("\t", " ") for _, other in more]) if more else "")
            for (id, text), *more in zip(self.store.read(chosen), *others, strict=False)
        )
        return _Passage(document[0].name, chosen.segments, segments)

    def passages(self) -> Iterator[_Passage]:
        return map(self.passage, self.store.documents())

    def _by_translator(self, document: Sequence[Version]) -> dict[str, Version]:
        """The document's versions in this language: the first one of each translator."""
        versions = (version for version in reversed(document) if version.language in self._tags)
        return {version.translator: version for version in versions}

    def _find_tags(self, request: ReadRequest, findings: Findings, *, is_shared: bool) -> set[str]:
        """The file's tags for this language, and "", which a file in one language has."""
        file, names = self.store.file, tuple({name: None for name, _ in self.store.kinds if name})
        if not self.store.kinds:
            raise PreprocError(f"{file} has no <seg> elements in {self.language}; check its format")
        if is_shared and any(not name for name, _ in self.store.kinds):
            raise PreprocError(f"{file} has text in one language only; name a file for each")
        choice = LanguageChoice(file, request, findings)
        choice.places(names)
        tags = {name for name in names if choice.means(name, self.language)}
        if names and not tags:
            raise PreprocError(f"{file} has no text in {self.language}; it has {', '.join(names)}")
        return {"", *tags}


def _check_translator(sides: Sequence[_Side], request: ReadRequest) -> None:
    known = sorted({name for side in sides for name in side.translators})
    if request.translator is not None and request.translator not in known:
        raise PreprocError(
            f"{sides[-1].store.file} has no translator {request.translator!r}; "
            f"it has {', '.join(filter(None, known)) or 'none'}"
        )


def _paired(sides: Sequence[_Side], findings: Findings) -> Iterator[tuple[Segment, ...]]:
    """Each pair's segments: by document if the files have equally many, or else all in order."""
    first, second = sides[0], sides[-1]
    is_divided_alike, mismatch = True, None
    for number, names in enumerate(zip_longest(first.store.names(), second.store.names()), 1):
        is_divided_alike = None not in names
        if not mismatch and all(names) and names[0] != names[1]:
            mismatch = f"document {number}", names
    documents = zip(*(side.passages() for side in sides), strict=True)
    if (
        mismatch
        and is_divided_alike
        and first.store.has_distinct_names()
        and all(map(second.store.named, first.store.names()))
    ):
        findings.warnings.append(
            f"{second.store.file} has its documents in another order than {first.store.file}; "
            "they are paired by id"
        )
        namesakes = map(second.passage, map(second.store.named, first.store.names()))
        documents = zip(first.passages(), namesakes, strict=True)
    elif mismatch:
        _warn_of_order(*mismatch, sides, findings)
    if not is_divided_alike:
        yield from _paired_in_order(first, second)
        return
    for number, passages in enumerate(documents, 1):
        lengths = [passage.length for passage in passages]
        if all(lengths):
            _check_lengths(lengths, sides, passages[0].name or number)
        segments = [
            passage.segments or repeat(("", None, ""), max(lengths)) for passage in passages
        ]
        yield from zip(
            *(_by_id(segments) if max(lengths) <= MOST_REORDERED else segments), strict=True
        )


def _paired_in_order(*sides: _Side) -> Iterator[tuple[Segment, ...]]:
    """Pair two files that are divided differently. Documents of one id must still match."""
    first, second = sides
    _check_lengths([sum(passage.length for passage in side.passages()) for side in sides], sides)
    if first.store.has_distinct_names() and second.store.has_distinct_names():
        for name, length, _ in first.passages():
            if name and (namesake := second.store.named(name)):
                _check_lengths([length, second.passage(namesake).length], sides, name)
    segments = (
        chain.from_iterable(passage.segments for passage in side.passages()) for side in sides
    )
    return zip(*segments, strict=True)


def _by_id(sides: Sequence[Iterable[Segment]]) -> list[list[Segment]]:
    """One document's segments, in the source's order if both sides have the same ids."""
    first, *others = map(list, sides)
    for other in others:
        by_id = {segment[0]: segment for segment in other}
        if len(by_id) == len(first) and by_id.keys() == {segment[0] for segment in first}:
            other[:] = [by_id[segment[0]] for segment in first]
    return [first, *others]


def _check_lengths(lengths: Sequence[int], sides: Sequence[_Side], document: object = "") -> None:
    """Refuse sides of different lengths: in one document, or by default in the whole files."""
    if len({*lengths}) > 1:
        told = " but ".join(
            f"{side.store.file} has {length} segments in {side.language}"
            for side, length in zip(sides, lengths, strict=True)
        )
        where = f", in document {document}" if document else ""
        raise PreprocError(f"{told}{where}; the sides of a corpus must match")


def _warn_of_order(
    what: str, ids: Sequence[str], sides: Sequence[_Side], findings: Findings
) -> None:
    told = (
        f"{id!r} in {side.store.file} ({side.language})"
        for id, side in zip(ids, sides, strict=True)
    )
    findings.warnings.append(
        f"{what} has the id {' but '.join(told)}; they are paired in their order, so check that "
        "the sides match"
    )
