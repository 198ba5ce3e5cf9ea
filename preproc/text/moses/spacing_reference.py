"""The reference engine's detokenizer for the `unicode` dialect."""

from collections import Counter
from itertools import pairwise

from preproc.native.classes import MEMBER, class_of
from preproc.text.moses import spacing as marks
from preproc.text.moses.spacing import BOTH, FAMILY, LEFT, QUOTE, RIGHT, WIDE, WORD, SpacingRules

SENTENCE_MARKS = (",", ".", "!", "?")


def join_tokens(rules: SpacingRules, line: str) -> str:
    """Detokenize one line: keep the space between two tokens unless a role joins them."""
    # A space stands for what lies beyond each end of the line.
    tokens = [" ", *line.split(), " "]
    roles = [0, *(_role(rules, tokens, at) for at in range(1, len(tokens) - 1)), 0]
    _find_apostrophes(rules, tokens, roles)
    _pair_quotes(tokens, roles)
    pieces = tokens[1:2]
    for before, after in pairwise(range(1, len(tokens) - 1)):
        left, right = roles[before], roles[after]
        tight = (
            left & (RIGHT | WIDE)
            or right & (LEFT | WIDE)
            or (not right & WORD and class_of(rules.han_and_kana, tokens[before][-1]) & MEMBER)
            or (not left & WORD and class_of(rules.han_and_kana, tokens[after][0]) & MEMBER)
        )
        pieces += [tokens[after]] if tight else [" ", tokens[after]]
    return "".join(pieces).strip(" ")


def _role(rules: SpacingRules, tokens: list[str], at: int) -> int:
    """The role bits of a token, as far as its two neighbours settle them."""
    before, token, after = tokens[at - 1 : at + 2]
    if len(token) > 1 and token in rules.roles:
        return rules.roles[token]
    if len(token) > 1 and token.strip("."):
        return WORD | LEFT * (token[0] == "'") | RIGHT * (token[-1] == "'")
    role = rules.roles.get(token[0], WORD if token.isalnum() else 0)
    abbreviated = before[-1].isupper() or before[-1].isdecimal()
    if (
        (role & marks.IN_NUMBER and before[-1].isdecimal() and after[0].isdecimal())
        or (role & marks.IN_ABBREVIATION and abbreviated and len(after) == 1 and after.isupper())
        or (role & marks.BEFORE_ENDING and abbreviated and after[0].islower())
        or (role & marks.IN_ADDRESS and "." in after[1:-1])
    ):
        return BOTH
    if role & marks.ENDS_WHEN_DOUBLED and before == token:
        return LEFT
    return RIGHT if role & marks.BEFORE_NUMBER and after[0].isdecimal() else role


def _find_apostrophes(rules: SpacingRules, tokens: list[str], roles: list[int]) -> None:
    """Give the quotes that are apostrophes their final role, in place."""
    quoting = False
    for at, token in enumerate(tokens):
        if roles[at] & marks.APOSTROPHE and roles[at - 1] & roles[at + 1] & WORD:
            before, after = tokens[at - 1], tokens[at + 1]
            lettered = _takes_apostrophes(before[-1]) and _takes_apostrophes(after[0])
            usual = roles[at] & marks.IN_WORDS or (token == "’" and len(before) == 1)  # O’Brien
            cues = zip(rules.cues, marks.CUE_PLACES, strict=True)
            if cued := [role for words, place in cues if (role := words.get(tokens[at + place]))]:
                roles[at] = cued[0]
            elif lettered and usual and not quoting:
                roles[at] = BOTH
        if roles[at] & QUOTE and token in "‘’":
            quoting = token == "‘"


def _takes_apostrophes(letter: str) -> bool:
    return letter.islower() or letter.isupper() or letter.isdecimal() or "א" <= letter <= "ת"


def _pair_quotes(tokens: list[str], roles: list[int]) -> None:
    """Make each remaining quote an opening or a closing one, in place."""
    remaining = Counter(role // FAMILY for role in roles if role & QUOTE)
    opened: dict[int, str] = {}
    for at, role in enumerate(roles):
        if not role & QUOTE:
            continue
        before, quote, after = tokens[at - 1 : at + 2]
        family = role // FAMILY
        if at == 1 or role & marks.OPENS or (role & marks.NESTS and opened.get(family) == quote):
            closes = False
        elif family in opened or after == " " or (roles[at + 1] & LEFT and after[:2] != ".."):
            closes = True
        elif remaining[family] % 2:  # it has no partner, as the speech spans several lines
            closes = bool(role & marks.CLOSES) or (before in SENTENCE_MARKS and after[0].islower())
            closes |= quote == "'" and before[-1] == "s"  # the Joneses' house
        else:
            closes = quote in "”’" and before in SENTENCE_MARKS
        remaining[family] -= 1
        if closes:
            opened.pop(family, None)
        else:
            opened[family] = quote
        roles[at] = LEFT if closes else RIGHT
