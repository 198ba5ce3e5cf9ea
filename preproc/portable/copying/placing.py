"""Putting marks into a translation that lacks them, and the spaces around marks."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise

from ..matching.marks import MARK, MarkedText, edited
from ..matching.matcher import (
    ADDRESS,
    CLOSING,
    DECORATION,
    EMPTY_TAG,
    GLOSSARY_TERM,
    MARKUP,
    NUMBER,
    OPENING,
    PLACEHOLDER,
    PROTECTED_TERM,
    TAG,
    Match,
)
from ..words import (
    UNIT,
    compiled,
    extends_word_left,
    extends_word_right,
    has_unspaced,
    in_spaced_word,
)

# A printf or Python placeholder that is filled by its position among the others, or a {% tag %}.
is_unnumbered = re.compile(r"%[-+#'0-9.*]*+(?:[A-Za-z@]|<PRI)|\{(?:[:!][^{}]*+)?\}|\{%").search
# What it costs a place, as a share of the sentence, to have other punctuation than the source's.
OTHER_PUNCTUATION = 0.25
is_bracket = compiled(r"[\p{Quotation_Mark}\p{Ps}\p{Pe}]").match
clings_left = compiled(r"[\p{Terminal_Punctuation}\p{Pe}%…]").match
clings_right = compiled(r"[\p{Ps}¿¡]").match
# What may follow an address without becoming part of it.
ends_address = re.compile(r"""[.,;:!?']*+(?:$|[\s)\]"”“»’\u3000-\u303f\uff01-\uff20])""").match


def partners(marks: Sequence[str], source: MarkedText) -> dict[str, str]:
    """The closing tag's mark for each opening tag's, where they are properly nested."""

    def name(mark: str) -> str | None:
        tag = TAG.match(source.matches[mark].text)
        return tag and tag["name"]

    pairs, unclosed = {}, []
    for mark in marks:
        if (kind := source.matches[mark].kind) == OPENING:
            unclosed.append(mark)
        elif kind == CLOSING and unclosed and name(unclosed[-1]) == name(mark):
            pairs[unclosed.pop()] = mark
    return pairs


def in_order(text: str, source: MarkedText) -> str:
    """The text with the source's order of tags and unnumbered placeholders, where that matters.

    Pairs of tags may move, if they stay pairs and the source has no half of one.
    """
    before, after = MARK.findall(source.text), MARK.findall(text)
    if before == after:
        return text
    matches = source.matches
    tags = {mark for mark in before if matches[mark].kind in (OPENING, CLOSING)}
    unnumbered = {mark for mark in before if is_unnumbered(matches[mark].text)}
    pairs = partners(before, source)
    may_move = 2 * len(pairs) == len(tags) and pairs == partners(after, source)
    groups = [unnumbered | tags] if unnumbered & tags else [unnumbered, set() if may_move else tags]
    swaps = {
        ord(written): wanted
        for group in groups
        for written, wanted in zip(
            filter(group.__contains__, after),
            filter(group.intersection(after).__contains__, before),
            strict=True,
        )
    }
    return text.translate(swaps)


def inserted(
    text: str, missing: Collection[str], source: MarkedText, is_article: Callable[[str], bool]
) -> str:
    """The text with the missing marks. One at 30% of the source goes to the gap nearest to 30%.

    Cross attention, whose best layer differs from model to model, placed markup worse.
    """
    units = [*UNIT.finditer(text)]
    written = [unit[0] for unit in units]
    words, gaps_in_source = list[str](), {}
    for word in UNIT.findall(source.text):
        if word in missing:
            gaps_in_source[word] = len(words)
        else:
            words.append(word)
    ours, theirs = _gaps(words), _gaps(written)
    edits, chosen, last = [], 0, len(words)
    for mark, gap in gaps_in_source.items():
        # Words between two marks, as between two tags, stay between them.
        open_gaps = range(min(chosen + (gap > last), len(written)), len(written) + 1)
        share, *sides = ours[gap]
        costs = (
            abs(theirs[at][0] - share)
            + OTHER_PUNCTUATION * sum(map(str.__ne__, sides, theirs[at][1:]))
            for at in open_gaps
        )
        if beside := [at for at in _beside(mark, written, source) if at >= chosen]:
            chosen = beside[0]
        elif gap == 0:  # but `3 dogs` is `Die 3 Hunde`, and not `3 Die Hunde`
            is_number = source.matches[mark].kind == NUMBER and len(written) > 1
            chosen = max(chosen, int(is_number and written[0].istitle() and is_article(written[0])))
        elif gap == len(words):
            chosen = len(written)
        else:
            _, chosen = min(zip(costs, open_gaps, strict=True))
        last = gap
        offset = units[chosen - 1].end() if chosen else 0
        edits.append((offset, offset, mark))
    return edited(text, edits)


def _beside(mark: str, written: list[str], source: MarkedText) -> Iterator[int]:
    """The gaps next to a mark that this one clings to in the source, as in <b>%s</b> or %d%%."""
    before, after = source.text.split(mark)
    kind = source.matches[mark].kind
    for neighbour, offset, excluded in (before[-1:], 1, OPENING), (after[:1], 0, CLOSING):
        if kind != excluded and neighbour in source.matches and neighbour in written:
            yield written.index(neighbour) + offset


def _gaps(units: list[str]) -> list[tuple[float, str, str]]:
    """For each gap between units: its share of the way, and what is on its two sides."""
    sizes = [*accumulate((len(unit) + 1 for unit in units), initial=0)]
    sides = ["", *(_side(unit) for unit in units), ""]
    return [
        (size / (sizes[-1] or 1), *around)
        for size, around in zip(sizes, pairwise(sides), strict=True)
    ]


def _side(unit: str) -> str:
    """A word, a particular mark, or punctuation, which differs between languages."""
    if MARK.match(unit):
        return unit
    return "word" if unit[0].isalnum() else "bracket" if is_bracket(unit) else "punctuation"


def spaced(text: str, loose: Collection[str], source: MarkedText) -> str:
    """The text with the source's spaces around markup and the `loose` marks, which were inserted.

    The model has spaced the other marks, which only must not run into their neighbours.
    """
    matches = source.matches
    around = {
        mark[0]: (source.text[: mark.start()][-1:], source.text[mark.end() :][:1])
        for mark in MARK.finditer(source.text)
    }
    kinds = {mark: match.kind for mark, match in matches.items()}
    for mark, sides in around.items():  # the tag of `older than <time>` stands for a word
        if kinds[mark] == EMPTY_TAG and " " in sides and not any(map(str.isalnum, sides)):
            kinds[mark] = PLACEHOLDER
    if respaced := "".join(mark for mark in matches if mark in loose or kinds[mark] in MARKUP):
        text = re.sub(
            rf"\s*+(?:[{respaced}]\s*+)++", lambda run: _respaced(run, around, kinds), text
        )

    # The text with a letter for each mark that stands for a word, and a space for any other.
    spelled = text.translate({ord(mark): " x"[kinds[mark] not in DECORATION] for mark in kinds})
    gaps = {
        at
        for mark in MARK.finditer(text)
        for at in _missing_spaces(text, spelled, mark.start(), matches[mark[0]], around[mark[0]])
    }
    return edited(text, ((at, at, " ") for at in gaps))


def _missing_spaces(
    text: str, spelled: str, at: int, match: Match, in_source: tuple[str, str]
) -> Iterator[int]:
    """Where the match of the mark `text[at]` would run into a neighbour, and so become another."""
    if match.kind in DECORATION:
        return
    before, after = text[at - 1 : at], text[at + 1 : at + 2]
    # A term may have an ending and a number a unit, even where the model wrote no space.
    is_word = match.kind in (NUMBER, GLOSSARY_TERM, PROTECTED_TERM)
    if before != in_source[0] or match.kind == ADDRESS:
        is_signed = before in ("$", "%", "{") and not match.text[0].isdecimal()
        follows_match = MARK.match(before) and spelled[at - 1] != " "
        is_suffix = in_spaced_word(in_source[0]) and match.kind != ADDRESS
        may_follow = is_word and not (match.kind == NUMBER and before.islower())
        follows_word = not may_follow and not is_suffix and extends_word_left(before)
        if is_signed or follows_match or follows_word:
            yield at
    if match.kind == ADDRESS:
        if not ends_address(spelled, at + 1):
            yield at + 1
    elif not is_word and extends_word_right(after):
        touches_in_source = in_spaced_word(in_source[1]) or (
            after.isdecimal() and MARK.match(in_source[1])
        )
        if not touches_in_source:
            yield at + 1


def _respaced(
    run: re.Match[str], around: Mapping[str, tuple[str, str]], kinds: Mapping[str, str]
) -> str:
    """A run of marks and spaces, with a space wherever the source or the words need one."""
    marks, had_space = MARK.findall(run[0]), any(map(str.isspace, run[0]))
    before, after = run.string[run.start() - 1 : run.start()], run.string[run.end() :][:1]

    def is_word(character: str) -> bool:
        return bool(in_spaced_word(character)) or kinds.get(character, OPENING) not in DECORATION

    spaces = []
    for left, right in pairwise([before, *marks, after]):
        in_source = (left in marks and around[left][1].isspace()) or (
            right in marks and around[right][0].isspace()
        )
        touch_in_source = left in marks and right in kinds and around[left][1] == right
        parts_elements = had_space and (kinds.get(left), kinds.get(right)) == (CLOSING, OPENING)
        # An inserted word is apart from a comma before it and a bracket after it.
        ends = is_word(left) or (left in ",.;:!?)" and right in marks and around[right][0] != left)
        starts = is_word(right) or (right == "(" and left in marks and around[left][1] != right)
        spaces.append(in_source or ((parts_elements or (ends and starts)) and not touch_in_source))
    if clings_left(after) and not (run[0][-1].isspace() and around[marks[-1]][1].isspace()):
        spaces[-1] = False
    if clings_right(before):
        spaces[0] = False
    # Chinese has no space around a bold word, though English has.
    is_markup = all(kinds[mark] in MARKUP for mark in marks)
    if is_markup and not had_space and before and after and has_unspaced(before + after):
        spaces = [False] * len(spaces)
    elif had_space and not any(spaces) and not clings_left(after) and not clings_right(before):
        opening = (at for at, mark in enumerate(marks) if kinds[mark] == OPENING)
        spaces[next(opening, len(marks))] = True
    spaces[0], spaces[-1] = spaces[0] and bool(before), spaces[-1] and bool(after)
    return "".join(" " * space + mark for space, mark in zip(spaces, [*marks, ""], strict=True))
