"""Where the spaces stood before the `unicode` dialect split a line: the rules, as data.

That dialect cuts only at punctuation and symbols, so words keep the space between them in every
script. _spacing.pyx applies the rules, and spacing_reference.py does the same in Python.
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
APOSTROPHE = 4096  # the words around it may settle its role
IN_WORDS = 8192  # an apostrophe between any two words
WORD = 1 << 14  # no mark
ENDS_WHEN_DOUBLED = 1 << 15  # ፡፡ is a full stop
FAMILY = 1 << 16  # times the family's number

QUOTES = ('"“”„‟', "'‘’‚‛", "«»", "‹›")
OTHER_MARKS = {
    "…%‰٪®™՝།༎၌၍၏\u200e\u200f": LEFT,
    "՞՜՛": LEFT | APOSTROPHE,  # they follow the stressed vowel
    "#၎༄༅": RIGHT,
    "/\\_‐‑־׳״་༌٫٬\u200b": BOTH,
    "፡": BOTH | ENDS_WHEN_DOUBLED,
    ":": LEFT | IN_NUMBER,
    "–~×⁄": IN_NUMBER,
    "&": IN_ABBREVIATION | IN_NUMBER,
    "-": WORD,  # the tokenizer splits none off, so it had its spaces
    "°": LEFT | IN_ABBREVIATION,
    "@": RIGHT | IN_ADDRESS,
}
# The roles that differ in some languages.
CONVENTIONS = {
    "cs de fi fr nb nn no sk sv": {"%‰": 0},
    "fr": {"«»‹›?!;": 0, ":": IN_NUMBER},
    "fi sv": {":": LEFT | IN_NUMBER | BEFORE_ENDING},
    "tr": {"%": BEFORE_NUMBER},
    "ca oc": {"·": BOTH},
    "he yi": {'"': QUOTE | APOSTROPHE},  # for gershayim
    "ja yue zh": {"—": BOTH},
    "ko": {"(": BOTH},
    "uz": {"‘": BOTH},  # part of the letters o‘ and g‘
}
# Korean words that join the bracket or quote before them.
KOREAN_PARTICLES = """
은 는 을 를 의 에 와 과 로 고 며 으로 에서 에게 에는 라고 이라고 라는 이라는 라며 이라며 이다 입니다
"""
# Where these languages have a lone ' or ’ between words, it is mostly a quote.
FEW_APOSTROPHES = """
af bg bs cs da de el en es et eu fi fo gl hr hu id is lt lv ms mt nb nl nn no pl pt ro ru sk sl sr
sv vi
"""
# In these languages the tokenizer leaves ' on its word, so only ’ stands alone.
ELIDING = ("fr", "it")
# The rest of an Armenian word after its question mark. ւ ends the vowel ու, and starts no word.
ARMENIAN_ENDINGS = "նչ նչպես նք րն րտեղ րքան ւ ւմ ւր"
# A cue is a word at some offset from an apostrophe that settles the apostrophe's role.
# The offsets are tried in this order.
BEFORE, SECOND_AFTER, AFTER = CUE_PLACES = -1, 2, 1
# The cues of English ('s, 'll), which names carry into other languages.
CLITICS = AFTER, BOTH, "s t d m re ve ll"
CUES = {
    "af": [(AFTER, RIGHT, "n")],
    "el": [(BEFORE, LEFT, "απ αντ αφ γι δι εξ επ εφ θ καθ κατ μ μετ ν παρ σ τ υπ")],
    "he": [(AFTER, BOTH, " ".join("אבגדהזחטיךכלםמןנסעףפץצקרשת"))],  # ו starts the next quotation
    "hy": [(AFTER, BOTH, " ".join([*"բգդզթժլխծկձղճմյնշչպջռսվտրցփք", ARMENIAN_ENDINGS]))],
    "it": [(BEFORE, LEFT, "po")],
    "mt": [
        (BEFORE, BOTH, "b f m s t x"),
        (BEFORE, LEFT, "ta ma baqa jibqa tibqa jista nista tista seta jerġa terġa erba seba disa"),
        (AFTER, RIGHT, "il l"),
    ],
    "nl": [
        (BEFORE, BOTH, "d m z zo"),
        (SECOND_AFTER, RIGHT, "avonds middags morgens nachts ochtends werelds winters zomers"),
        (AFTER, RIGHT, "k m n t"),
    ],
}


class SpacingRules(NamedTuple):
    roles: dict[str, int]  # by mark or word
    cues: list[dict[str, int]]  # for each of CUE_PLACES, the role that a word there gives
    han_and_kana: bytes  # a character set; marks beside these get no space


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
            bits = sum(trait for trait, marks in traits.items() if quote in marks)
            roles[quote] = QUOTE | bits | family * FAMILY
    for languages, changes in CONVENTIONS.items():
        if language in languages.split():
            roles |= _by_mark(changes)
    if language == "ko":
        roles |= dict.fromkeys(KOREAN_PARTICLES.split(), WORD | LEFT)
    return SpacingRules(roles, _cues(language), classes.character_set("han-and-kana"))


def _cues(language: str) -> list[dict[str, int]]:
    cues: dict[int, dict[str, int]] = {place: {} for place in CUE_PLACES}
    for place, role, words in (CLITICS, *CUES.get(language, ())):
        cues[place] |= dict.fromkeys(f"{words} {words.title()} {words.upper()}".split(), role)
    return [*cues.values()]


def _by_mark(roles: dict[str, int]) -> dict[str, int]:
    """Give each mark of a key an entry: `{"?!": 0}` becomes `{"?": 0, "!": 0}`."""
    return {mark: role for marks, role in roles.items() for mark in marks}
