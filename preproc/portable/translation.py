"""Translating lines as people send them, with a model that knows only clean sentences."""

import re
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, islice
from math import ceil
from operator import ge
from typing import NamedTuple
from unicodedata import normalize

from .casing.recaser import Recased, Recaser
from .choosing import Draft, SentenceTranslator
from .copying.attempt import Attempt, harmful_signs
from .copying.familiarity import Familiarity
from .copying.stand_ins import StandIns
from .matching.digits import find_numbers, in_plain_digits
from .matching.glossary import Glossary
from .matching.marks import MarkedText, unmarked
from .matching.matcher import NUMBER, Match, Matcher
from .profile import LONGEST_INPUT, Profile, Segmenter
from .sentences.rules import SentenceRules
from .sentences.stopless import possible_starts
from .splitting import Piece, cut, joined, pieces_of
from .words import has_letters

# In subwords. A sentence this short stays whole, even for a model that never saw its like.
SHORT_SENTENCE = 40


class Job(NamedTuple):
    """A text for the model to translate."""

    text: str
    # The number of the line that it is from, which seeds sampling and is named in errors.
    line: int


# Gives each job's drafts from best to worst. It may give none for a job that does not fit in
# memory, which is then cut, and must raise an error for one that is too short for that.
Searcher = Callable[[Sequence[Job]], list[list[Draft]]]


class Translation(NamedTuple):
    text: str
    # What the model wrote for each sentence. A line that was passed on has none.
    drafts: Sequence[Draft] = ()

    @property
    def score(self) -> float:
        return sum(draft.score for draft in self.drafts) / (len(self.drafts) or 1)


# Yields jobs, is sent their drafts, and returns the translations of a piece from best to worst.
Work = Generator[list[Job], list[list[Draft]], list[Translation]]


@dataclass(frozen=True, kw_only=True)
class Handling:
    """What a user asks for, besides the search."""

    split: bool = True
    recase: bool = True
    copy: bool = True
    keep_loops: bool = False
    # Regular expressions whose matches are copied too.
    protect: Sequence[str] = ()
    # Pairs of terms.
    glossary: Sequence[tuple[str, str]] = ()


class Line(NamedTuple):
    number: int
    # The text between the steering tags at its ends, which each of its sentences gets.
    text: str
    leading_tags: str
    trailing_tags: str
    # The signs that its translation must not gain.
    harmful: str = ""


class LineTranslator:
    """Splits, recases and marks lines, has their sentences translated, and joins them."""

    def __init__(self, profile: Profile, segment: Segmenter, handling: Handling) -> None:
        self._profile, self._segment = profile, segment
        languages = profile.source_language, profile.target_language
        self._glossary = Glossary(handling.glossary, languages) if handling.glossary else None
        is_text = profile.reads_raw_text and profile.is_for_words
        self._rules = SentenceRules(profile.source_language, profile.prefixes)
        self._splits = handling.split and is_text and not profile.reads_paragraphs
        # Without splitting, a line is only cut where decoding it would take too long.
        self._longest = profile.longest if handling.split else max(profile.longest, LONGEST_INPUT)
        self._practised = min(profile.practised, self._longest) if handling.split else self._longest
        self._passes_on = handling.copy and profile.is_for_words
        self._matcher = Matcher(
            profile.patterns if handling.copy else (),
            profile.term_patterns if handling.copy else (),
            added=handling.protect,
            built_in=handling.copy and is_text,
            ignored=profile.steering_tags,
        )
        familiarity = Familiarity(profile, segment)
        self._stand_ins = StandIns(profile, familiarity, self._matcher)
        cuts_loops = profile.is_for_words and not handling.keep_loops
        language = profile.target_language if cuts_loops else None
        self._sentences = SentenceTranslator(familiarity, self._stand_ins, language)
        self._recaser = None
        if handling.recase and is_text and not profile.lowercases:
            self._recaser = Recaser(profile.counts, segment, *languages)
        # A tag that is a plain word may as well be part of the first sentence.
        tags = [tag for tag in profile.steering_tags if not (tag[0].isalnum() or tag[-1].isalnum())]
        self._leading_tags, self._trailing_tags = (
            re.compile(rf"(?i)(?:\s*+(?:{'|'.join(map(re.escape, forms)) or '(?!)'})\s*+)*+")
            for forms in (tags, [tag[::-1] for tag in tags])
        )

    def translate(
        self, texts: Sequence[str], search: Searcher, nbest: int = 1, first_line: int = 0
    ) -> list[list[Translation]]:
        """`nbest` translations of each line."""
        lines, pieces = [], []
        for number, text in enumerate(texts, first_line):
            line = self._line(number, text)
            matches = self._matcher.find(line.text)
            lines.append(line._replace(harmful=harmful_signs(matches)) if matches else line)
            pieces.append(pieces_of(line.text, matches, self._rules if self._splits else None))
        pieces = self._short_enough(lines, pieces)
        placed = [
            (line, piece) for line, parts in zip(lines, pieces, strict=True) for piece in parts
        ]
        results = iter(_run(self._works(placed, nbest), search))
        return [
            _whole(line.text, parts, [*islice(results, len(parts))], nbest)
            for line, parts in zip(lines, pieces, strict=True)
        ]

    def _line(self, number: int, text: str) -> Line:
        if not self._profile.steering_tags:
            return Line(number, text, "", "")
        start = len(self._leading_tags.findall(text)[0])
        end = len(text) - len(self._trailing_tags.findall(text[start:][::-1])[0])
        return Line(number, text[start:end], text[:start], text[end:])

    def _short_enough(self, lines: list[Line], pieces: list[list[Piece]]) -> list[list[Piece]]:
        """Each line's pieces, cut until none is longer than the model takes."""
        fitting = [list[Piece]() for _ in lines]
        pending = [(index, piece) for index, parts in enumerate(pieces) for piece in parts]
        while pending:
            texts = [piece.plain(lines[index].text) for index, piece in pending]
            limits = [*map(self._limit, texts)]
            # No subword is less than a byte.
            sizes = (len(text.encode(errors="replace")) for text in texts)
            is_long = [*map(ge, sizes, limits)]
            segmented = iter(self._segment([*compress(texts, is_long)]))
            measured, pending = zip(pending, is_long, limits, strict=True), []
            for (index, piece), long, limit in measured:
                size = len(piece.matches) + (len(next(segmented)) if long else 0)
                parts = (
                    self._cut(lines[index].text, piece, size, limit) if size > limit else [piece]
                )
                if len(parts) > 1:
                    pending += ((index, part) for part in parts)
                else:
                    fitting[index].append(piece)
        return [sorted(parts) for parts in fitting]

    def _limit(self, text: str) -> int:
        """The number of subwords above which a text is cut."""
        # Thai has no stop, so text that is as long as two sentences may well be two.
        if self._splits and possible_starts(text):
            return ceil(self._practised / 2)
        return min(max(self._practised, SHORT_SENTENCE), self._longest)

    def _cut(self, line: str, piece: Piece, size: int, limit: int) -> list[Piece]:
        """Clauses as short as the model is used to. Between words, as few cuts as will do."""
        count = ceil(size / min(limit, self._practised))
        clauses = cut(line, piece, count, self._rules, only_clauses=True)
        if len(clauses) > 1:
            return clauses
        return cut(line, piece, ceil(size / self._longest), self._rules)

    def _works(self, placed: Sequence[tuple[Line, Piece]], nbest: int) -> list[Work]:
        marked = [piece.marked(line.text) for line, piece in placed]
        texts = [sentence.text for sentence in marked]
        recased = self._recaser.recase(texts) if self._recaser else map(Recased, texts)
        return [
            self._work(*place, *sentence, nbest)
            for place, sentence in zip(placed, zip(marked, recased, strict=True), strict=True)
        ]

    def _work(
        self, line: Line, piece: Piece, marked: MarkedText, recased: Recased, nbest: int
    ) -> Work:
        if self._passes_on and not has_letters(marked.text):
            return [Translation(line.text[piece.start : piece.end])]
        attempts = self._first_attempts(line, marked, recased)
        source = attempts[0].source
        is_terms = self._glossary and not has_letters(source.text) and not attempts[0].numbers
        if is_terms or recased.is_unknown_acronym:
            return [Translation(self._written(source.text, source, recased, ""))]
        dialogue = self._sentences.translate(attempts, nbest)
        # A later sentence may have tags of its own.
        has_own_tags = line.leading_tags and self._leading_tags.findall(source.text)[0]
        leading_tags = "" if has_own_tags else line.leading_tags
        try:
            texts = next(dialogue)
            while True:
                tagged = (leading_tags + text + line.trailing_tags for text in texts)
                answers = yield [Job(text, line.number) for text in tagged]
                if not all(answers):
                    return (yield from self._in_halves(line, piece, nbest))
                texts = dialogue.send(answers)
        except StopIteration as done:
            return [
                Translation(self._written(text, source, recased, draft.text), [draft])
                for text, draft in done.value
            ]

    def _first_attempts(self, line: Line, marked: MarkedText, recased: Recased) -> list[Attempt]:
        """Mark the terms and the numbers too, which recasing must see as words."""
        source = MarkedText(recased.text, marked.matches)
        if self._glossary:
            source = MarkedText(normalize("NFC", source.text), marked.matches)
            terms = self._glossary.find(source.text, any_case=recased.text != marked.text)
            source = source.with_marks_for(terms)
        numbers = find_numbers(source.text, is_source=True) if self._matcher.built_in else []
        written = (source.text[number.start : number.end] for number in numbers)
        source = source.with_marks_for(
            [
                Match(number.start, number.end, text, NUMBER, in_plain_digits(text))
                for number, text in zip(numbers, written, strict=True)
            ]
        )
        marks = [mark for mark, match in source.matches.items() if match.kind == NUMBER]
        values = dict(zip(marks, numbers, strict=True))
        return [
            Attempt(source, self._matcher, shown, values, line.harmful)
            for shown in self._stand_ins.first(source)
        ]

    def _written(self, text: str, source: MarkedText, recased: Recased, draft: str) -> str:
        """A marked translation as plain text. Terms follow its case, and other matches do not."""
        if not source.matches:
            return recased.restore(text)
        words = {mark: match.translation for mark, match in source.matches.items()}
        words = {mark: word for mark, word in words.items() if word}
        first = source.matches.get(text[:1])
        opening = source.matches[source.text[0]].text if source.text[0] in words else source.text
        # A source in a script without case leaves the capital to the model.
        is_capital = opening[0].isupper() or (not opening[0].islower() and draft[:1].isupper())
        if first and first.translation.islower() and is_capital:
            words[text[0]] = first.translation[0].title() + first.translation[1:]
        copied = {mark: match.text for mark, match in source.matches.items()}
        return unmarked(recased.restore(unmarked(text, words)), copied)

    def _in_halves(self, line: Line, piece: Piece, nbest: int) -> Work:
        """Translate a piece that does not fit in memory."""
        parts = cut(line.text, piece, 2, self._rules)
        if len(parts) < 2:
            raise MemoryError
        results = []
        for work in self._works([(line, part) for part in parts], nbest):
            results.append((yield from work))
        return _whole(line.text, parts, results, nbest)


def _run(works: Sequence[Work], search: Searcher) -> list[list[Translation]]:
    """Advance all the works together, with one search for each round of their jobs."""
    results: dict[Work, list[Translation]] = {}
    answers: dict[Work, list[list[Draft]] | None] = dict.fromkeys(works)
    while answers:
        jobs = {}
        for work, drafts in answers.items():
            try:
                jobs[work] = next(work) if drafts is None else work.send(drafts)
            except StopIteration as done:
                results[work] = done.value
        searched = iter(search([*chain(*jobs.values())]) if jobs else ())
        answers = {work: [*islice(searched, len(asked))] for work, asked in jobs.items()}
    return [results[work] for work in works]


def _whole(
    line: str, pieces: Sequence[Piece], results: Sequence[list[Translation]], nbest: int
) -> list[Translation]:
    """A line's translations: the best of all its pieces joined, then the second best, and so on."""
    translated = [of_piece for of_piece in results if of_piece[0].drafts]
    if len(pieces) == 1 and translated:
        return translated[0]
    if not translated and all(
        best.text == line[piece.start : piece.end]
        for piece, (best, *_) in zip(pieces, results, strict=True)
    ):
        return [Translation(line if pieces else "")] * nbest
    ranks = [
        [of_piece[min(rank, len(of_piece) - 1)] for of_piece in results]
        for rank in range(max(map(len, translated), default=nbest))
    ]
    return [
        Translation(
            joined(line, pieces, [part.text for part in parts]),
            [draft for part in parts for draft in part.drafts],
        )
        for parts in ranks
    ]
