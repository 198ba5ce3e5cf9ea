"""Translating one sentence: choosing among the model's hypotheses, and asking again if need be."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any, NamedTuple

from .copying.attempt import Attempt, Reading
from .copying.familiarity import Familiarity
from .copying.placing import partners
from .copying.renderings import Phrase, find_rendering
from .copying.stand_ins import StandIns
from .loops import without_loops
from .matching.marks import GONE, MARK, closed_up
from .matching.matcher import GLOSSARY_TERM
from .words import UNIT, has_letters

# The most phrases that are looked for in a translation, and the most words or syllables in one.
MOST_PHRASES, LONGEST_PHRASE = 8, 8
# A hypothesis that scores this much below the best says something else, which counts as a flaw.
UNLIKELY = 0.4


class Draft(NamedTuple):
    """A hypothesis as the model wrote it."""

    text: str
    score: float
    # Whatever the caller's search wants back, such as the ids.
    details: Any = None


class Choice(NamedTuple):
    attempt: Attempt
    # From the chosen draft on, and then those that were passed over.
    drafts: Sequence[Draft]
    reading: Reading


# Yields the texts to translate, and is sent the drafts of each from best to worst. It returns
# marked translations, each with its draft. So many sentences can share every batch.
Dialogue = Generator[list[str], list[list[Draft]], list[tuple[str, Draft]]]


class SentenceTranslator:
    """`language` is the target's, by which loops are judged. With None, they stay."""

    def __init__(self, familiarity: Familiarity, stand_ins: StandIns, language: str | None) -> None:
        self._familiarity, self._stand_ins, self._language = familiarity, stand_ins, language

    def translate(self, attempts: Sequence[Attempt], nbest: int) -> Dialogue:
        """Take the first sound hypothesis. If matches were lost, try stand-ins, and hiding them."""
        # A batch of its own costs the few that lose their numbers more than asking at once.
        numbers = [*attempts[0].numbers]
        likely = (
            self._others(attempts[0], numbers)
            if numbers and self._familiarity.seldom_saw_digits
            else []
        )
        answers = yield [attempt.text for attempt in (*attempts, *likely)]
        answers, in_advance = answers[: len(attempts)], answers[len(attempts) :]
        choice = min(
            map(self._choose, attempts, answers),
            key=lambda choice: (*_damage(choice.reading), -choice.drafts[0].score),
        )
        first, phrases = choice.attempt, list[Phrase]()
        if first.shown and (asked := self._phrases(first, choice.reading)):
            texts = [text for phrase in asked for text in (phrase.text, phrase.without) if text]
            found = iter((yield texts))
            phrases = [
                phrase._replace(
                    alone=[draft.text for draft in next(found)],
                    without=phrase.without and next(found)[0].text,
                )
                for phrase in asked
            ]
            choice = self._choose(first, answers[attempts.index(first)], phrases)
        if lost := choice.reading.lost:
            others, answers = likely, in_advance
            if not (likely and first is attempts[0] and {*lost} <= {*numbers}):
                others = self._others(first, lost)
                answers = (yield [other.text for other in others]) if others else []
            choices = map(self._choose, others, answers, repeat(phrases))
            choice = min([choice, *choices], key=lambda choice: _loss(choice, first))
        attempt, drafts, reading = choice
        readings = reading, *(self._read(attempt, draft, phrases) for draft in drafts[1:nbest])
        # Removing what the source lacks may leave a new loop.
        texts = [attempt.completed(reading, self._familiarity.is_article) for reading in readings]
        return [
            (text if text == draft.text else self._without_loops(text, attempt), draft)
            for text, draft in zip(texts, drafts, strict=False)
        ]

    def _choose(
        self, attempt: Attempt, drafts: Sequence[Draft], phrases: Sequence[Phrase] = ()
    ) -> Choice:
        """The first sound draft, or else the first of those that need the least mending."""
        readings = []
        for draft in drafts:
            reading = self._read(attempt, draft, phrases)
            if draft.score < drafts[0].score - UNLIKELY:
                reading = reading._replace(flaws=reading.flaws + 1)
            readings.append(reading)
            if reading.is_sound:
                break
        best = readings.index(min(readings, key=_damage))
        return Choice(attempt, [*drafts[best:], *drafts[:best]], readings[best])

    def _read(self, attempt: Attempt, draft: Draft, phrases: Sequence[Phrase]) -> Reading:
        """Read a draft, with the place of each term's rendering and of the tags around a phrase."""
        text = self._without_loops(draft.text, attempt)
        places = self._stand_ins.conjunction(attempt.shown, text) if attempt.shown else {}
        for phrase in phrases:
            mark, *closing = phrase.marks
            is_sought = closing or attempt.shown[mark] == attempt.source.matches[mark].text
            frequency = self._familiarity.target_frequency
            if is_sought and (place := find_rendering(phrase, text, frequency)):
                edges = [(edge, edge) for edge in place] if closing else [place]
                places |= zip(phrase.marks, edges, strict=True)
        reading = attempt.read(text, places)
        return reading if text == draft.text else reading._replace(flaws=reading.flaws + 1)

    def _without_loops(self, text: str, attempt: Attempt) -> str:
        """Where a whole beam loops, a second search with a ban on repeats does hardly better."""
        return without_loops(text, attempt.text, self._language) if self._language else text

    def _others(self, first: Attempt, lost: Sequence[str]) -> list[Attempt]:
        """An attempt with stand-ins for the lost matches, and one that hides them."""
        replaced = self._stand_ins.instead(first.source, first.shown, lost)
        changed = [mark for mark, text in replaced.items() if text != first.shown[mark]]
        hidden = {**first.shown, **dict.fromkeys(changed, "")}
        choices = [replaced, hidden] if replaced != hidden else [hidden]
        attempts = (replace(first, shown=shown) for shown in choices)
        return [attempt for attempt in attempts if has_letters(attempt.text)]

    def _phrases(self, attempt: Attempt, reading: Reading) -> list[Phrase]:
        """The terms that the translation lacks, and the words between hidden tags."""
        source, phrases = attempt.source, []
        terms = ([mark] for mark in reading.lost if source.matches[mark].kind == GLOSSARY_TERM)
        pairs = partners(MARK.findall(source.text), source).items()
        for marks in *terms, *(pair for pair in pairs if not attempt.shown[pair[0]]):
            start, end = source.text.index(marks[0]), source.text.index(marks[-1]) + 1
            if len(marks) > 1 and not has_letters(source.text[start:end]):
                continue  # tags are inserted beside the matches between them
            rest = closed_up(source.text[:start] + GONE + source.text[end:])
            text, without = (
                replace(attempt, source=replace(source, text=part)).text
                for part in (source.text[start:end], rest)
            )
            is_short = len(UNIT.findall(text)) <= LONGEST_PHRASE
            if is_short and has_letters(text) and has_letters(without):
                without = "" if self._familiarity.knows_words(text) else without
                phrases.append(Phrase(marks, text, start / len(source.text), (), without))
        return phrases[:MOST_PHRASES]


def _damage(reading: Reading) -> tuple[int, ...]:
    return len(reading.missing), len(reading.lost), reading.flaws


def _loss(choice: Choice, first: Attempt) -> tuple[float, int]:
    """To insert a match is better where the model has not garbled it, as it was hidden."""
    hides = any(first.shown[mark] and not text for mark, text in choice.attempt.shown.items())
    return len(choice.reading.missing) + hides / 2, len(choice.reading.lost)
