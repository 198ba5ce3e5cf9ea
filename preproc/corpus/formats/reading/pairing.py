"""Pairing the segments of WMT's and IWSLT's sets, by language, translator and document."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain, repeat, zip_longest
from typing import NamedTuple

from preproc.corpus.formats.interface import Findings, Format, PairBatch, ReadRequest, Shard
from preproc.corpus.formats.reading.documents import ORIGINAL, DocumentStore, Version
from preproc.corpus.formats.reading.names import LanguageChoice
from preproc.corpus.formats.reading.units import UnitCollector
from preproc.errors import PreprocError
from preproc.files.paths import NamedPath
from preproc.files.reader import BLOCK_BYTES

# Parsing's share of the progress bar.
PARSING = 0.6
# A longer document is never held, so its segments stay in their order.
MOST_REORDERED = 2000
MUST_MATCH = "the sides of a corpus must match"

# A segment's id, its text and the further references.
Segment = tuple[str, str | None, str]


class DocumentFormat(Format):
    """A format of test sets. A subclass only parses a file into a `DocumentStore`."""

    takes_two_files = True
    has_references = True
    keys = frozenset({"columns", "translator"})
    unit = "segment"

    @abstractmethod
    def parse(
        self, path: NamedPath, store: DocumentStore, request: ReadRequest, findings: Findings
    ) -> Iterator[float]:
        """Fill the store, and yield the share that is read now and then."""

    def read(self, shard: Shard, request: ReadRequest, findings: Findings) -> Iterator[PairBatch]:
        units = UnitCollector(shard, request, self.unit)
        with ExitStack() as stack:
            stores = [stack.enter_context(closing(DocumentStore(path))) for path in shard.files]
            for number, (path, store) in enumerate(zip(shard.files, stores, strict=True)):
                for share in self.parse(path, store, request, findings):
                    yield units.take(PARSING * (number + share) / len(stores))
                store.start_version("", "")
                if skipped := store.test_suite_documents:
                    findings.notes.append(f"{path}: skipped {skipped:,} test-suite document(s)")
            sides = [
                _Side(
                    stores[min(at, len(stores) - 1)],
                    at,
                    request,
                    findings,
                    is_shared=len(stores) < len(request.languages),
                )
                for at in range(len(request.languages))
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
    """One side of a document. `version` is None if that side is missing."""

    name: str
    version: Version | None
    # The other translators' versions.
    others: Sequence[Version | None]

    @property
    def segments(self) -> int:
        return self.version.segments if self.version else 0


class _Side:
    """One language of a test set, and the choice among its translators."""

    def __init__(
        self,
        store: DocumentStore,
        at: int,
        request: ReadRequest,
        findings: Findings,
        *,
        is_shared: bool,
    ) -> None:
        self.store = store
        self.language = request.languages[at]
        self._tags = self._find_tags(request, findings, is_shared=is_shared)
        covered: Counter[str] = Counter()
        translated = 0
        for versions in store.documents():
            by_translator = self._versions(versions)
            with_text = [
                name
                for name in by_translator
                if by_translator[name].has_text and ORIGINAL not in by_translator
            ]
            translated += bool(with_text)
            covered.update(with_text)
        # The preferred translator comes first.
        self.translators = sorted(
            covered, key=lambda name: (name != request.translator, -covered[name], name)
        )
        self._others = sorted(self.translators[1:]) if request.references else []
        self._is_strict = request.translator in covered
        if len(covered) > 1:
            self._tell_of_translators(covered[self.translators[0]], translated, request, findings)

    def passage(self, versions: Sequence[Version]) -> _Passage:
        """Choose from the versions of one document."""
        by_translator = self._versions(versions)
        if self._is_strict:
            wanted = [ORIGINAL, self.translators[0]]
        else:
            wanted = [
                ORIGINAL,
                *(
                    other
                    for other in self.translators
                    if other in by_translator and by_translator[other].has_text
                ),
                *by_translator,
            ]
        chosen = next((by_translator[name] for name in wanted if name in by_translator), None)
        if chosen and chosen.language and chosen.translator != ORIGINAL and not chosen.has_text:
            chosen = None  # as in sacreBLEU, such a document has no reference
        others = [by_translator.get(name) for name in self._others]
        return _Passage(
            versions[0].name,
            chosen,
            [
                other
                if other and chosen and other != chosen and other.segments == chosen.segments
                else None
                for other in others
            ],
        )

    def passages(self) -> Iterator[_Passage]:
        return map(self.passage, self.store.documents())

    def segments(self, passage: _Passage, count: int) -> Iterator[Segment]:
        """The segments of a passage, or `count` missing ones if it has no version."""
        if not passage.version:
            return repeat(("", None, ""), count)
        others = [self.store.read(other) if other else repeat(["", ""]) for other in passage.others]
        return (
            (id, text, "\t".join([other.replace("\t", " ") for _, other in more]) if more else "")
            for (id, text), *more in zip(self.store.read(passage.version), *others, strict=False)
        )

    def _versions(self, versions: Sequence[Version]) -> dict[str, Version]:
        return {
            entry.translator: entry for entry in reversed(versions) if entry.language in self._tags
        }

    def _find_tags(self, request: ReadRequest, findings: Findings, *, is_shared: bool) -> set[str]:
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

    def _tell_of_translators(
        self, covered: int, documents: int, request: ReadRequest, findings: Findings
    ) -> None:
        first, *others = self.translators
        told = f"{self.store.file}: the text in {self.language} is by the translator {first}"
        if covered == documents:
            findings.notes.append(f"{told}; there is also {', '.join(others)}")
        elif not self._is_strict:
            findings.warnings.append(
                f"{told} in {covered:,} of {documents:,} documents, as none covers all, and by "
                f"others in the rest; to leave those out, set {request.hint('translator', first)}"
            )


def _check_translator(sides: Sequence[_Side], request: ReadRequest) -> None:
    known = sorted({name for side in sides for name in side.translators})
    if request.translator is not None and request.translator not in known:
        raise PreprocError(
            f"{sides[-1].store.file} has no translator {request.translator!r}; "
            f"it has {', '.join(filter(None, known)) or 'none'}"
        )


def _paired(sides: Sequence[_Side], findings: Findings) -> Iterator[tuple[Segment, ...]]:
    """Each pair's segments: by document if both files are divided alike, else in order."""
    passages = _matched_documents(sides, findings)
    if passages is None:
        totals = [sum(passage.segments for passage in side.passages()) for side in sides]
        _check_lengths("", totals, sides)
        _check_namesakes(sides)
        yield from zip(*map(_all_segments, sides), strict=True)
        return
    for number, document in enumerate(passages, 1):
        lengths = [passage.segments for passage in document]
        if all(lengths):
            _check_lengths(f" in document {document[0].name or number}", lengths, sides)
        segments = [*map(_Side.segments, sides, document, repeat(max(lengths)))]
        yield from zip(
            *(_by_id(segments) if max(lengths) <= MOST_REORDERED else segments), strict=True
        )


def _by_id(sides: Sequence[Iterator[Segment]]) -> list[list[Segment]]:
    """One document's segments, in the source's order if both sides have the same ids."""
    first, *others = map(list, sides)
    for other in others:
        by_id = {segment[0]: segment for segment in other}
        if len(by_id) == len(first) and by_id.keys() == {segment[0] for segment in first}:
            other[:] = [by_id[segment[0]] for segment in first]
    return [first, *others]


def _check_namesakes(sides: Sequence[_Side]) -> None:
    """Refuse documents of the same name whose sides differ in length."""
    first, second = sides
    if first.store.has_distinct_names() and second.store.has_distinct_names():
        for passage in first.passages():
            if passage.name and (versions := second.store.named(passage.name)):
                lengths = passage.segments, second.passage(versions).segments
                _check_lengths(f" in document {passage.name}", lengths, sides)


def _all_segments(side: _Side) -> Iterator[Segment]:
    return chain.from_iterable(side.segments(passage, 0) for passage in side.passages())


def _matched_documents(
    sides: Sequence[_Side], findings: Findings
) -> Iterator[Sequence[_Passage]] | None:
    """Each document's sides, or None if the files have different numbers of documents."""
    first, second = sides[0].store, sides[-1].store
    if first is second:
        return ([side.passage(versions) for side in sides] for versions in first.documents())
    counts, mismatch = Counter[bool](), None
    for number, (one, other) in enumerate(zip_longest(first.documents(), second.documents()), 1):
        counts[bool(one and other)] += 1
        if (
            one
            and other
            and not mismatch
            and one[0].name
            and other[0].name not in ("", one[0].name)
        ):
            mismatch = f"document {number}", [one[0].name, other[0].name]
    is_shuffled = (
        mismatch
        and not counts[False]
        and first.has_distinct_names()
        and all(second.named(versions[0].name) for versions in first.documents())
    )
    if is_shuffled:
        findings.warnings.append(
            f"{second.file} has its documents in another order than {first.file}; "
            "they are paired by id"
        )
        return (
            [passage, sides[1].passage(second.named(passage.name))]
            for passage in sides[0].passages()
        )
    if mismatch:
        _warn_of_order(*mismatch, sides, findings)
    return None if counts[False] else zip(*(side.passages() for side in sides), strict=True)


def _check_lengths(where: str, lengths: Sequence[int], sides: Sequence[_Side]) -> None:
    if len({*lengths}) > 1:
        told = (
            f"{side.store.file} has {length} segments in {side.language}"
            for side, length in zip(sides, lengths, strict=True)
        )
        raise PreprocError(f"{' but '.join(told)}{where and ',' + where}; {MUST_MATCH}")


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
