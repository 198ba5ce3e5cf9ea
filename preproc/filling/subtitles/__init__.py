"""Translating the cues of SRT and WebVTT by sentences. All else is copied as it was written."""

from collections.abc import Iterator
from itertools import islice

import regex

from preproc.corpus.formats.reading.cues import Cue, read_cues
from preproc.filling.interface import FillJob, Translate
from preproc.filling.line_files import encoded, lines_of
from preproc.filling.subtitles.passages import Passage, PassageFinder
from preproc.filling.subtitles.slots import find_slots
from preproc.filling.subtitles.tags import NUMBERED, HiddenTags
from preproc.filling.wrapping import share_out, unwrapped

CUES_AT_A_TIME = 5000
# How far a cut moves to reach a clause's end, as a share of a cue and of a line.
CUE_PULL, LINE_PULL = 0.5, 0.2
ADDED_STOP = regex.compile(r"(?<=\w)[.。]\Z")
LETTER = regex.compile(r"\p{L}")


def fill_subtitles(job: FillJob, *, is_webvtt: bool) -> Iterator[bytes]:
    cues = read_cues(lines_of(job.original), job.original.name, is_webvtt=is_webvtt)
    return encoded(job.original, _texts(job, cues, is_webvtt))


def _texts(job: FillJob, cues: Iterator[Cue], is_webvtt: bool) -> Iterator[str]:
    translate, finder = job.translator_for("", "").translate, PassageFinder()
    while batch := [*islice(cues, CUES_AT_A_TIME)]:
        parsed = [find_slots("".join(cue.lines)) for cue in batch]
        passages, echoes = finder.find(batch, [slots for slots, _ in parsed])
        _translate(passages, translate, is_webvtt)
        for echo, first in echoes:
            echo.target = first.target
        for cue, (slots, rest) in zip(batch, parsed, strict=True):
            job.tally.filled += any(slot.target for slot in slots)
            yield "".join([*cue.head, *(slot.filled() for slot in slots), rest])


def _translate(passages: list[Passage], translate: Translate, is_webvtt: bool) -> None:
    """Set the `target` of each slot."""
    sources = [unwrapped([slot.source for slots in it for slot in slots]) for it in passages]
    worded = [
        (passage, tags)
        for passage, tags in zip(passages, map(HiddenTags, sources), strict=True)
        if LETTER.search(NUMBERED.sub("", tags.text))
    ]
    translations = translate([tags.text for _, tags in worded])
    for (passage, tags), translation in zip(worded, translations, strict=True):
        if not translation:
            continue
        # A model that knows only sentences ends a [sound] or a ♪ verse ♪ with a stop.
        if passage[-1][-1].is_closed and tags.text[-1].isalpha():
            translation = ADDED_STOP.sub("", translation)
        weights = [sum(len(slot.source) for slot in slots) for slots in passage]
        shares = share_out(translation, weights, CUE_PULL)
        for index, slots in enumerate(passage):
            # If the words run out, the last ones stay on the screen.
            lines = share_out(shares[min(index, len(shares) - 1)], [1] * len(slots), LINE_PULL)
            for at, slot in enumerate(slots):
                slot.target = tags.restored(lines[min(at, len(lines) - 1)], is_webvtt=is_webvtt)
                slot.is_spare = at >= len(lines)
