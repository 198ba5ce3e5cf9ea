"""Which lines and cues belong to one sentence, and so are translated together."""

from collections.abc import Sequence

import regex

from preproc.corpus.formats.reading.cues import Cue
from preproc.filling.subtitles.slots import CueSlot
from preproc.filling.subtitles.tags import TAG

# The slots that a text runs over, cue by cue.
Passage = list[list[CueSlot]]

# A passage ends after this many cues or characters, even without a stop.
MOST_CUES, MOST_CHARACTERS = 5, 200
# The milliseconds from one cue's end to the start of one that may continue it.
PAUSES = range(-200, 1001)
# Roll-up captions show at most this many earlier lines again.
MOST_ECHOES = 3
# This is matched at a text's end. A title such as "Mr." is no stop.
STOP = regex.compile(
    r"(?r)(?:[\p{Sentence_Terminal}…—–-](?<!\b(?:\p{Lu}[b-df-hj-np-tv-xzB-DF-HJ-NP-TV-XZ]{0,2}|Prof)\.)"
    r"""["'\p{Pe}\p{Pi}\p{Pf} ]{0,4})"""
)
# Subtitles that do without these, as Chinese ones do, still have question marks.
FULL_STOP = regex.compile(r"(?<!\.)[\p{Sentence_Terminal}--[!?！？؟]]\W{0,4}\Z", regex.VERSION1)
COMMAS = (*",،、，",)
LOWER_START = regex.compile(r"""["'\p{Pi}]?\p{Ll}""")
LOWER_CASE = regex.compile(r"\p{Ll}")


class PassageFinder:
    def __init__(self) -> None:
        # The slots of the latest cue that had any, and its end.
        self._shown: list[CueSlot] = []
        self._shown_until = 0
        # Whether the file's sentences have stops, so that the lack of one tells something.
        self._has_stops = False

    def find(
        self, cues: Sequence[Cue], slots_of_cues: Sequence[list[CueSlot]]
    ) -> tuple[list[Passage], list[tuple[CueSlot, CueSlot]]]:
        """The passages of the next cues, and each slot that repeats an earlier one, with that."""
        endings = [slots[-1].source[-5:] for slots in slots_of_cues if slots]
        self._has_stops = 4 * sum(map(bool, map(FULL_STOP.search, endings))) >= len(endings)
        passages: list[Passage] = []
        echoes: list[tuple[CueSlot, CueSlot]] = []
        for cue, slots in zip(cues, slots_of_cues, strict=True):
            if not slots:
                continue
            follows = cue.start - self._shown_until in PAUSES
            repeated = self._repeated(slots) if follows else []
            echoes += zip(slots, repeated, strict=False)
            for at, slot in enumerate(slots[len(repeated) :]):
                if at and _may_continue(passages[-1][-1][-1], slot):
                    passages[-1][-1].append(slot)
                elif not at and follows and passages and self._continues(passages[-1], slots, slot):
                    passages[-1].append([slot])
                else:
                    passages.append([[slot]])
            self._shown, self._shown_until = slots, cue.end
        return passages, echoes

    def _repeated(self, slots: list[CueSlot]) -> list[CueSlot]:
        """The last slots of the cue before, if this cue starts with the same, as captions roll."""
        sources = [slot.source for slot in slots]
        for start in range(max(0, len(self._shown) - 2 * MOST_ECHOES), len(self._shown)):
            earlier = self._shown[start:]
            if [slot.source for slot in earlier] == sources[: len(earlier)]:
                return earlier
        return []

    def _continues(self, passage: Passage, cue: list[CueSlot], slot: CueSlot) -> bool:
        """Whether it is clear that the passage goes on in this slot, the first of a new cue."""
        earlier = [it for slots in passage for it in slots]
        if (
            len(passage) >= MOST_CUES
            or sum(len(it.source) for it in (*earlier, *cue)) > MOST_CHARACTERS
            or not _may_continue(earlier[-1], slot)
            # A pair of tags must not come apart.
            or any(TAG.search(it.source) for it in (*earlier, *cue))
        ):
            return False
        before, after = earlier[-1].source, slot.source
        if LOWER_START.match(after):
            # Automatic captions start every cue so.
            return self._has_stops or not LOWER_START.match(earlier[0].source)
        # Text in capitals, or in a script without case, can show nothing but the lack of a stop.
        is_caseless = not LOWER_CASE.search(before + after)
        return self._has_stops and (is_caseless or before.endswith(COMMAS))


def _has_stop(slot: CueSlot) -> bool:
    return slot.is_closed or bool(STOP.match(TAG.sub("", slot.source)))


def _may_continue(before: CueSlot, slot: CueSlot) -> bool:
    return not (_has_stop(before) or slot.is_opened) and slot.style == before.style
