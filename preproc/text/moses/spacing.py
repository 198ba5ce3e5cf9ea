"""Where the spaces stood before the `unicode` dialect split a line: the rules, as data.

That dialect splits off single marks and never cuts a word, so words keep the space between them
in every script. _spacing.pyx applies the rules, and spacing_reference.py does the same in Python.
"""

from typing import NamedTuple

from preproc.native import classes

# A mark's role is a sum of these. It joins the token on its left or right:
LEFT = 1
RIGHT = 2
BOTH = LEFT | RIGHT
# Or it does so in some places:
IN_NUMBER = 4  # 10:30
BEFORE_NUMBER = 8  # $5
IN_ABBREVIATION = 16  # R&D, 20°C
BEFORE_ENDING = 32  # EU:n
IN_ADDRESS = 64  # name@example.org
WIDE = 128  # it has its space built in
# A quote opens or closes by its place among those of its family.
QUOTE = 256
OPENS = 512  # always
CLOSES = 1024  # unless a partner follows
NESTS = 2048  # a second one opens again
APOSTROPHE = 4096  # before a clitic
IN_WORDS = 8192  # an apostrophe between any two words
WORD = 1 << 14  # no mark
FAMILY = 1 << 16  # times the family's number

QUOTES = ('"“”„‟', "'‘’‚‛", "«»", "‹›")
# English ones, which names carry into other languages.
CLITICS = ("s", "t", "d", "m", "re", "ve", "ll")
OTHER_MARKS = {
    "…%‰٪®™՞՜՛՝།༎၌၍၏\u200e\u200f": LEFT,
    "#၎": RIGHT,
    "/\\_‐‑־׳״፡་༌٫٬\u200b": BOTH,
    ":": LEFT | IN_NUMBER,
    "–~×⁄": IN_NUMBER,
    "&": IN_ABBREVIATION | IN_NUMBER,
    "-": WORD,  # the tokenizer splits none off, so it had its spaces
    "°": LEFT | IN_ABBREVIATION,
    "@": RIGHT | IN_ADDRESS,
}
# By languages, what differs from the above.
CONVENTIONS = {
    "cs de fi fr nb nn no sk sv": {"%‰": 0},
    "fr": {"«»‹›?!;": 0, ":": IN_NUMBER},
    "fi sv": {":": LEFT | IN_NUMBER | BEFORE_ENDING},
    "tr": {"%": BEFORE_NUMBER},
    "ca oc": {"·": BOTH},
}
# Where these languages have a lone ' or ’ between words, it is mostly a quote.
FEW_APOSTROPHES = """
af bg bs cs da de en es et eu fi fo gl hr hu id is lt lv ms nb nl nn no pl pt ro ru sk sl sr sv vi
"""
# The tokenizer leaves ' on its word in these, so only ’ stands alone.
ELIDING = ("fr", "it")


class SpacingRules(NamedTuple):
    roles: dict[str, int]
    clitics: tuple[str, ...]
    han_and_kana: bytes


def spacing_rules(language: str) -> SpacingRules:
    known = classes.rules("punctuation")
    general = {
        known["opening"]: RIGHT,
        known["closing"]: LEFT,
        known["currency"]: BEFORE_NUMBER,
        known["wide"]: WIDE,
    }
    roles = _by_mark(general) | _by_mark(OTHER_MARKS)
    inner = "" if language in FEW_APOSTROPHES.split() else "’" if language in ELIDING else "'’"
    traits = {OPENS: "„‚", CLOSES: "”’»›", NESTS: "«", APOSTROPHE: "'’", IN_WORDS: inner}
    for family, quotes in enumerate(QUOTES):
        for quote in quotes:
            own = sum(trait for trait, marks in traits.items() if quote in marks)
            roles[quote] = QUOTE | own | family * FAMILY
    for languages, changes in CONVENTIONS.items():
        if language in languages.split():
            roles |= _by_mark(changes)
    clitics = (*CLITICS, *map(str.upper, CLITICS))
    return SpacingRules(roles, clitics, classes.character_set("han-and-kana"))


def _by_mark(roles: dict[str, int]) -> dict[str, int]:
    return {mark: role for marks, role in roles.items() for mark in marks}
