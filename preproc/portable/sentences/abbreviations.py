"""What a period means after a word: by Moses' prefixes, sentencex's lists and the word's shape."""

from collections.abc import Sequence
from enum import Enum, auto

import regex
import sentencex


class WordKind(Enum):
    ORDINARY = auto()
    NUMBER = auto()
    SMALL_NUMBER = auto()  # may be an ordinal: "3. Mai", "II. Mahmut"
    # An abbreviation before a digit or a small letter, but seldom before a name: "No. 5".
    DOUBTFUL = auto()
    # Ends a sentence only if the next word shows that: "U.S. Army", but "U.S. The".
    ABBREVIATION = auto()
    TITLE = auto()  # never ends one


# Titles go with their names from one language into another, so these count in all.
TITLES = """
Mr Mrs Ms Messrs Dr Dra Drs Prof Sra Srta Mme Mlle Capt Lt Sgt Gov Mt
Bpk Dkt Dna Doç Gđa Gng Mevr Mnu Yrd Проф திருமதி டாக்டர் మిస్టర్ सौ
mr mrs dr dra prof sra srta doç gđa gosp mevr проф vs e.g i.e cf incl inkl
"""
# Common abbreviations that neither Moses nor sentencex knows, and whose shape does not tell.
UNLISTED = {
    "de": "Abs Fa gem kath",
    "en": "Assoc Ave est para",
    "es": "Ing",
    "hu": "ifj",
    "id": "Ir Kab Kec",
    "it": "avv sig",
    "lv": "plkst",
    "pl": "ok tys",
    "pt": "Av Exma",
    "ru": "им",
    "si": "රු ඒ බී සී ඩී ඊ ජී ජේ කේ පී ටී යූ ආර් එල් එම් එන් එස් එච් එෆ් ඩබ්ලිව්",
    "tr": "Av Cad Mah",
    "vi": "BS GS PGS TP TS Tp ThS",
}
# How Urdu spells the Latin letters of initials and acronyms. "I" is also a verb.
URDU_LETTER_NAMES = "اے بی سی ڈی ای ایف جی ایچ جے ایل ایم این او پی کیو آر ایس ٹی یو وی ڈبلیو"
# Whatever their shape or a list says, before a capital these mostly end a sentence.
DOUBTFUL_WORDS = """
no nos art fig vol approx ca max min tel tv pc cd dvd sms apt eq ref tab рис табл
jan feb mar apr may jun jul aug sep sept oct okt nov dec dez mon tue thu fri
"""
# sentencex knows which words start English sentences. German needs such a list too, because
# a capital after "3." or "Mio." may also be a noun's.
GERMAN_STARTERS = """
Der Die Das Den Dem Ein Eine Er Sie Es Ich Wir Du Ihr Man Sein Seine Ihre Dies Diese Dieser Dieses
Aber Und Doch Auch Dann Da Danach Damit Dabei So Als Wenn Was Wer Wie In Im Am An Auf Bei Mit Nach
"""

LONGEST_ABBREVIATION = 6  # in letters, of those that Moses does not list

# The word at the end of a token, as in `(Dr`, `l'art` and `U.S`. It is matched from the right.
LAST_WORD = regex.compile(r"(?rV1)[[\w.]--[\p{Han}\p{Hiragana}\p{Katakana}]]*+")
LARGE_NUMBER = regex.compile(r"\d{3}|\d\D\d")  # or a score, a time or a date
SHORTENED = regex.compile(
    r"""(?xV1)
    # An initial. In the other scripts a single letter or syllable is often a verb.
    [\p{Lu}\p{Arabic}\p{Hebrew}\p{Georgian}\p{Deva}\p{Guru}\p{Gujr}\p{Thai}&&\p{L}--و]
    | [\p{Beng}\p{Orya}\p{Taml}\p{Telu}\p{Knda}\p{Mlym}] \p{M}*
    | (?:(?:\p{L}\p{M}*){1,3}\.)+ (?:\p{L}\p{M}*){1,2}  # U.S, Ph.D
    | ([A-Z])\1  # a Spanish plural: EE. UU.
    | .*[ก-ฮ.][ก-ฮ]  # Thai has no space before an abbreviation, and mostly no vowel in it
    """
)
# Between consonants, `r` and `l` are vowels in Czech, Croatian and Serbian.
NO_VOWEL = regex.compile(
    r"""(?xi) (?!.+[rlр].) [b-df-hj-np-tv-xzčćšśžżłбвгджзклмнпрстфхцчшщқ]{1,4}
    | [ກ-ຣລສຫຮ]{2,4} | [ހ-ޥ]{2,4}  # Lao and Dhivehi
    """
)
# Such an ending looks like an abbreviation, and is none: "Ben's", "EU:n", "BBC-t", 'צה"ל'.
SUFFIX = regex.compile(r"""(?r)\w (?: ['’:-] (?:[a-z]|ll) | (?<=\p{Hebrew}) ["”״] \w )""", regex.X)
# Zulu and its kin put a prefix before a title: "uMnu", "noDkt".
PREFIXING_LANGUAGES = ("nd", "nr", "ss", "xh", "zu")
PREFIXED = regex.compile(r"\p{L}{1,4}(\p{Lu}\p{Ll}{2,3})")
# No German word ends so: "Hauptstr", "gesetzl".
GERMAN_SHORTENED = ("str", *(consonant + "l" for consonant in "bcdfgkmnstz"))


class Abbreviations:
    """One language's abbreviations. `prefixes` are the lines of a nonbreaking-prefix file."""

    def __init__(self, language: str, prefixes: Sequence[str]) -> None:
        self._language = language
        listed = {
            fields[0]: WordKind.DOUBTFUL if "#NUMERIC_ONLY#" in fields else WordKind.ABBREVIATION
            for fields in map(str.split, prefixes)
            if fields
        }
        listed |= dict.fromkeys(UNLISTED.get(language, "").split(), WordKind.ABBREVIATION)
        self._listed = listed | dict.fromkeys(TITLES.split(), WordKind.TITLE)
        self._listed_in_any_case = {word.lower(): kind for word, kind in self._listed.items()}
        self._listed_in_any_case["etc"] = WordKind.ABBREVIATION
        self._doubtful = frozenset(DOUBTFUL_WORDS.split())
        self._starters = frozenset(GERMAN_STARTERS.split() if language == "de" else ())

    def kind(self, token: str, is_uncased: bool = False) -> WordKind:
        """The kind of the token's last word. Uncased text is all in capitals, or has none."""
        found = None if token.isascii() and token.isalpha() else LAST_WORD.match(token)
        word = found[0].lstrip(".") if found else token
        lowercase = word.lower()
        if found and len(word) <= 2 and SUFFIX.match(token):
            return WordKind.ORDINARY
        if word[-1:].isdigit():
            # German's known starters tell "der 100. Geburtstag" from an end.
            is_large = LARGE_NUMBER.search(token) and (self._language, len(token)) != ("de", 3)
            return WordKind.NUMBER if is_large else WordKind.SMALL_NUMBER
        if len(word) > 1 and not word.strip("IVX"):
            return WordKind.SMALL_NUMBER
        if "ա" <= lowercase[-1:] <= "և":  # Armenian's period is a colon or a semicolon
            return WordKind.TITLE
        if lowercase in self._doubtful:
            return WordKind.DOUBTFUL
        listed = self._listed_in_any_case.get(lowercase) if is_uncased else self._listed.get(word)
        if listed:
            return listed
        if self._language == "de" and word.endswith(GERMAN_SHORTENED):
            return WordKind.ABBREVIATION
        if self._language in PREFIXING_LANGUAGES and (prefixed := PREFIXED.fullmatch(word)):
            return self.kind(prefixed[1])
        if len(word) > LONGEST_ABBREVIATION and word.isalpha() and word != word.upper():
            return WordKind.ORDINARY
        if SHORTENED.fullmatch(word):
            return WordKind.ABBREVIATION
        if not word or (word.isupper() and not is_uncased):
            return WordKind.ORDINARY
        if NO_VOWEL.fullmatch(word):
            return WordKind.ABBREVIATION
        if _splits(self._language, word):
            return WordKind.ORDINARY
        # sentencex ignores case, lists words such as "me", and lends English to other languages.
        is_lent = self._language != "en" and not _splits("en", word)
        may_be_word = word.isascii() and not word.istitle()
        return WordKind.DOUBTFUL if is_lent or may_be_word else WordKind.ABBREVIATION

    def is_starter(self, word: str) -> bool:
        """Whether this capitalized word is known to start sentences, and to be no name."""
        # English's count in any text, which may be English under a name such as `src`.
        return word in self._starters or _splits("en", "U.S", word)


def is_urdu_letter_name(token: str) -> bool:
    """Whether the token's last word is the name of a Latin letter."""
    found = LAST_WORD.match(token)
    return bool(found and found[0] in URDU_LETTER_NAMES.split())


def _splits(language: str, word: str, following: str = "Xx") -> bool:
    """Whether sentencex ends a sentence at a period between these words.

    It is given no whole lines, as it splits none within quotes and takes quadratic time on some.
    """
    return len(sentencex.segment(language, f"Xx xx {word}. {following} xx")) > 1
