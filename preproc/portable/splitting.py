"""From a line to the pieces that a model translates, and from their translations to a line."""

import re
from bisect import bisect_right
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from .matching.marks import MarkedText, edited
from .matching.matcher import BARRIER, DECORATION, EMPTY_TAG, OPENING, Match
from .sentences.rules import SentenceRules
from .sentences.stopless import possible_starts
from .words import UNIT, compiled

STOP = r"\p{Sentence_Terminal}"
# Where to cut a long sentence, each with its cost in lengths of a part. A sentence's end is free.
CLAUSE_CUTS = [
    (0.3, compiled(r"(?:[；：]|[;:؛፤]\s|\s[-–—]+\s|—)\s*+")),
    (0.4, compiled(r"(?:[，、၊།]|[,،፣]\s)\s*+")),
]
WORD_CUTS = [
    # A subword that ends in @@ is not the end of its word.
    (0.9, compiled(r"(?<!@@)[\s\u200b]++")),
    (1.7, UNIT),
]
# How far a cut may be from the even place, in lengths of a part.
REACH = 0.75
# A model would make the number of a list's item part of its sentence.
LIST_NUMBER = re.compile(r"\s*+\(?\d\d?(?:\.\d\d?)*+(?:\)|(?P<stop>\.))(?=\s)")
ends_sentence = compiled(rf"(?r){STOP}[\p{{Pe}}\p{{Pf}}\"']*\Z").search
# Chinese and Japanese have no space between sentences. Thai and Korean do.
IDEOGRAPHIC = r"[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\uff01-\uff60--·]"
ends_in_wide_mark = compiled(rf"(?r)(?<!\s)[{IDEOGRAPHIC}&&\p{{P}}][”’\"]*\Z").match
ends_in_ideograph = compiled(rf"(?r)[{IDEOGRAPHIC}&&\p{{L}}]\p{{P}}*\Z").match
starts_with_ideograph = compiled(rf"\p{{P}}*{IDEOGRAPHIC}").match
has_hangul = compiled(r"\p{Hangul}").search


class Piece(NamedTuple):
    """A stretch of a line, without spaces at its ends."""

    start: int
    end: int
    # The matches within it. Their offsets are in the line.
    matches: Sequence[Match]
    # Whether a sentence ends before it, which in Thai takes no stop.
    starts_sentence: bool = False

    def marked(self, line: str) -> MarkedText:
        shifted = [
            match._replace(start=match.start - self.start, end=match.end - self.start)
            for match in self.matches
        ]
        return MarkedText(line[self.start : self.end], {}).with_marks_for(shifted)

    def plain(self, line: str) -> str:
        """The text with a space for each match."""
        if not self.matches:
            return line[self.start : self.end]
        edits = ((start - self.start, end - self.start, " ") for start, end, *_ in self.matches)
        return edited(line[self.start : self.end], edits)


def _divided(
    line: str, piece: Piece, cuts: Collection[int], sentence_starts: Collection[int]
) -> list[Piece]:
    """The parts of the piece between the `cuts`, apart from blank ones."""
    parts, starts = [], [match.start for match in piece.matches]
    for start, end in pairwise([piece.start, *sorted(cuts), piece.end]):
        starts_sentence = (
            piece.starts_sentence if start == piece.start else start in sentence_starts
        )
        matches = piece.matches[bisect_right(starts, start - 1) : bisect_right(starts, end - 1)]
        text = line[start:end]
        start, end = end - len(text.lstrip()), start + len(text.rstrip())
        if matches:  # a pattern may match spaces
            start, end = min(start, matches[0].start), max(end, matches[-1].end)
        if start < end:
            parts.append(Piece(start, end, matches, starts_sentence))
    return parts


def pieces_of(line: str, matches: Sequence[Match], rules: SentenceRules | None) -> list[Piece]:
    """Cut around each barrier and, given `rules`, between the sentences."""
    cuts = {edge for match in matches if match.kind == BARRIER for edge in match[:2]}
    starts = set()
    if rules:
        ending_at = {match.end: match for match in matches}
        for start, _ in rules.spans(_masked(line, matches))[1:]:
            starts.add(_before_opening_tags(line, start, ending_at))
        label = LIST_NUMBER.match(line)
        is_ordinal = label and label["stop"] and rules.has_ordinals
        if label and not is_ordinal and not (matches and matches[0].start < label.end()):
            cuts.add(label.end())
    return _divided(line, Piece(0, len(line), matches), cuts | starts, starts)


def _masked(line: str, matches: Sequence[Match]) -> str:
    """The line with spaces or a word over each match, so that no sentence ends within one."""

    def mask(match: Match) -> str:
        size = len(match.text)
        return " " * size if match.kind in (*DECORATION, BARRIER) else "X".ljust(size, "x")

    return edited(line, [(*match[:2], mask(match)) for match in matches]) if matches else line


def _before_opening_tags(line: str, start: int, ending_at: dict[int, Match]) -> int:
    """Move a sentence's start back over the tags that belong to it, as in `Go. <b>Now</b>`."""
    while True:
        is_spaced = line[start - 1 : start].isspace()
        match = ending_at.get(start - is_spaced)
        if not match or match.kind not in ((OPENING,) if is_spaced else (OPENING, EMPTY_TAG)):
            return start
        start = match.start


def cut(
    line: str, piece: Piece, count: int, rules: SentenceRules, *, only_clauses: bool = False
) -> list[Piece]:
    """Cut the piece into about `count` even parts, at the best places near their ends."""
    patterns = CLAUSE_CUTS if only_clauses else CLAUSE_CUTS + WORD_CUTS
    size = (piece.end - piece.start) / count
    starts = [match.start for match in piece.matches]

    def is_free(at: int) -> bool:
        index = bisect_right(starts, at - 1)
        return piece.start < at < piece.end and not (index and at < piece.matches[index - 1].end)

    text = line[piece.start : piece.end]
    offsets = {start for start, _ in rules.spans(text)}.union(possible_starts(text))
    cuts, ends = set(), [piece.start + offset for offset in sorted(offsets)]
    for number in range(1, count):
        ideal = piece.start + number * size
        window = (
            max(piece.start, int(ideal - REACH * size)),
            min(piece.end, int(ideal + REACH * size) + 1),
        )
        places = [
            (cost + abs(place.end() - ideal) / size, place.end())
            for cost, pattern in patterns
            for place in pattern.finditer(line, *window)
            if is_free(place.end())
        ]
        nearby = ends[bisect_right(ends, window[0]) : bisect_right(ends, window[1])]
        places += [(abs(at - ideal) / size, at) for at in nearby if is_free(at)]
        # The window may lie within a match, whose edges are then the only places.
        if piece.matches and not only_clauses:
            match = piece.matches[bisect_right(starts, ideal) - 1]
            places += [(3.0, edge) for edge in match[:2] if is_free(edge)]
        cuts |= {min(places)[1]} if places else set()
    return _divided(line, piece, cuts, {*ends})


def joined(line: str, pieces: Sequence[Piece], translations: Sequence[str]) -> str:
    """The translations of a line's pieces, with the spaces that their script needs."""
    parts: list[str] = []
    for (piece, after), (text, following) in zip(
        pairwise(pieces), pairwise(translations), strict=True
    ):
        gap = line[piece.end : after.start]
        if not after.starts_sentence:
            text = _ended_as(piece.plain(line).rstrip(), text)
        at_barrier = any(match.kind == BARRIER for match in (*piece.matches, *after.matches))
        if not at_barrier and "\n" not in gap:
            gap = "" if _needs_no_space(text, following) else " "
        parts += text, gap
    return "".join([*parts, *translations[-1:]])


def _ended_as(source: str, text: str) -> str:
    """A clause's translation, without the full stop that a model puts at any end."""
    if not source or not text.endswith((".", "。")) or text.endswith("..") or ends_sentence(source):
        return text
    comma = {".": ",", "。": "，"}[text[-1]] if re.search("[,;，、；،]$", source) else ""
    return text[:-1] + comma


def _needs_no_space(text: str, following: str) -> bool:
    end, start = (re.sub("<[^<>]*>", "", part) for part in (text[-100:], following[:100]))
    is_within_ideographs = ends_in_ideograph(end) and starts_with_ideograph(start)
    return bool(ends_in_wide_mark(end) or is_within_ideographs) and not has_hangul(end)
