"""What a translation takes from its source as it is: protected text, and lines without letters."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from preproc.nmt.data.protected_tokens import ProtectedTokens
from preproc.nmt.inference.decoder import LONGEST_INPUT
from preproc.nmt.store.model_folder import ModelFolder
from preproc.text.protection.copying import (
    TERM,
    Match,
    edited,
    find_substitutes,
    is_between_words,
)


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))


def _without(line: str, matches: list[Match]) -> str:
    return edited(line, ((match, "") for match in matches))


@dataclass(frozen=True)
class SourceLine:
    """A line to translate, with what must be copied from it."""

    raw: str
    # What the model reads, which is empty if the line is passed on untranslated.
    shown: str
    # The matches that the translation must have.
    required: list[Match] = field(default_factory=list)
    # The matches that the model has never seen, each with the stand-in that it reads, or with "".
    hidden: dict[Match, str] = field(default_factory=dict)


class Copier:
    """Prepares a line for the model, and puts its protected text into the translation.

    A model that has never seen the URL in `See www.a.org` reads `See www.b.org`, with a URL that it
    has learned to copy. Its `Siehe www.b.org` then becomes `Siehe www.a.org`.
    """

    def __init__(self, folder: ModelFolder) -> None:
        self._source, self._target = folder.source, folder.target
        self._tokens = ProtectedTokens(folder.source)
        self._tags = {*folder.tags()}
        # Lines without letters are passed on, unless the model is one of digits or symbols.
        seen = [token for token, count in folder.source.dictionary.entries if count]
        self._reads_words = not seen or any(map(_has_letters, seen))

    def prepare(self, line: str) -> SourceLine:
        """Sort a line's matches. Tags, such as <formal>, are left to the model and not copied."""
        matcher, tags, required, hidden = self._tokens.matcher, [], [], dict[Match, str]()
        for match in matcher.find(line):
            if match.text in self._tags:
                tags.append(match)
            elif self._tokens.count(match.text):
                required.append(match)
            else:
                required += (parts := matcher.narrowed(match))
                # A part gets no stand-in, as the pattern would match it together with the rest.
                hidden |= dict.fromkeys(parts, self._stand_in(match) if parts == [match] else "")
        if self._reads_words and not _has_letters(_without(line, tags + required)):
            return SourceLine(_without(line, tags), "")
        return SourceLine(line, edited(line, hidden.items()), required, hidden)

    def _stand_in(self, match: Match) -> str:
        """A match of the same pattern that the model has learned to copy, if there is one."""
        learned = self._tokens.learned.items() if match.pattern != TERM else ()
        alike = (text for text, pattern in learned if pattern == match.pattern)
        return next((text for text in alike if text not in self._tags), "")

    def complete(self, line: SourceLine, ids: Sequence[int], text: str) -> str:
        """The translation with every required match. The model wrote `text` as these `ids`."""
        if not line.shown:
            passed = line.raw if line.raw.strip() else ""
            return passed if self._source.takes_raw_text else self._source.tokenize([passed])[0]
        if not line.required:
            return text
        stand_ins = {shown: match.pattern for match, shown in line.hidden.items() if shown}
        changes, missing = find_substitutes(text, line.required, stand_ins, self._tokens.matcher)
        if not missing:
            return edited(text, changes)
        unbroken = [*self._tokens.matcher.find(text), *(place for place, _ in changes)]
        places = self._places(line, missing, ids, self._gaps(ids, text, unbroken))
        return edited(text, changes, zip(places, missing, strict=True), line.raw)

    def _gaps(self, ids: Sequence[int], text: str, unbroken: list[Match]) -> dict[int, int]:
        """The offsets in the translation where a match can go, by the number of subwords before.

        A gap lies between two words, and not within one of the `unbroken` matches.
        """
        cuts = range(1, len(ids), len(ids) // LONGEST_INPUT + 1)
        starts = zip(cuts, self._target.to_text(ids[:cut] for cut in cuts), strict=True)
        inner = {
            cut: len(start)
            for cut, start in starts
            if text.startswith(start)
            and is_between_words(text, len(start))
            and not any(match.start < len(start) < match.end for match in unbroken)
        }
        return {0: 0, **inner, len(ids): len(text)}

    def _places(
        self, line: SourceLine, missing: list[Match], ids: Sequence[int], gaps: dict[int, int]
    ) -> list[int]:
        """An offset for each missing match. One at 30% of the source gets the gap nearest to 30%.

        Cross attention, whose best layer differs from model to model, placed markup worse.
        """
        starts = [
            edited(
                line.raw[: match.start], (pair for pair in line.hidden.items() if pair[0] < match)
            )
            for match in missing
        ]
        # A match's place in the source is the number of subwords before it.
        source, *before = self._source.encode([line.shown, *map(str.rstrip, starts)])
        length = len(source) - 1
        chosen, cuts = [0], [min(len(start) - 1, length) for start in before]
        for last, cut in pairwise([length, *cuts]):
            # Words between two matches, as between two tags, stay between them.
            open_gaps = [gap for gap in gaps if gap >= chosen[-1] + (cut > last)] or [len(ids)]
            chosen.append(min(open_gaps, key=lambda gap: abs(gap * length - cut * len(ids))))
        return [gaps[gap] for gap in chosen[1:]]
