"""Language names as people write them. Whatever depends on a language asks here."""

import re
from collections.abc import Sequence
from functools import cache

from preproc import messages

# The ISO 639-1 codes. With these and ALIASES, the usual names need no import of langcodes.
TWO_LETTERS = """
aa ab ae af ak am an ar as av ay az ba be bg bh bi bm bn bo br bs ca ce ch co cr cs cu cv cy da de
dv dz ee el en eo es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht hu hy hz ia id
ie ig ii ik io is it iu ja jv ka kg ki kj kk kl km kn ko kr ks ku kv kw ky la lb lg li ln lo lt lu
lv mg mh mi mk ml mn mr ms mt my na nb nd ne ng nl nn no nr nv ny oc oj om or os pa pi pl ps pt qu
rm rn ro ru rw sa sc sd se sg si sk sl sm sn so sq sr ss st su sv sw ta te tg th ti tk tl tn to tr
ts tt tw ty ug uk ur uz ve vi vo wa wo xh yi yo za zh zu
"""
# Other names of the languages for which some step has rules. Only sacremoses has `cjk`.
ALIASES = """
as asm assamese; bn ben bengali; ca cat catalan; cs ces cze cz czech; de deu ger german;
el ell gre greek; en eng english; es spa spanish; et est ekk estonian; fi fin finnish;
fr fra fre french; ga gle irish; gu guj gujarati; hi hin hindi; hu hun hungarian;
is isl ice icelandic; it ita italian; ja jpn japanese; kn kan kannada; ko kor korean;
lt lit lithuanian; lv lav lvs latvian; ml mal malayalam; mni manipuri; mr mar marathi;
nl nld dut dutch; or ori ory oriya; pa pan punjabi; pl pol polish; pt por portuguese;
ro ron rum romanian; ru rus russian; sk slk slo slovak; sl slv slovenian; sv swe swedish;
ta tam tamil; tdt tetum; te tel telugu; tl tgl fil; tr tur turkish; yue cantonese;
zh zho chi cmn chinese; cjk
"""
# Common file suffixes that are also some language's code, and are not taken for it.
FILE_SUFFIXES = """
all bin bpe csv dat dev doc hyp in log new old out raw ref seg sgm spm src tgt tmp tok trg
tsv txt val xml
"""
# Standards and dialects of one language that have codes of their own.
VARIETIES = "sr hr bs; ms id; no nb nn; zh yue; ar arz ary apc ajp acm aeb ars"
# Codes that mean nothing else as a file's suffix. `tl` may be "target language", and `ch` China.
UNMISTAKABLE = """
ar bg bn cs da de el en es et fa fi fr he hi hu it ja ko lt lv nl pl pt ro ru sk sv th vi zh
"""
# Scripts as locales name them, as in `be@latin`.
SCRIPT_NAMES = {"latin": "Latn", "cyrillic": "Cyrl", "arabic": "Arab", "devanagari": "Deva"}


@cache
def known_language(name: str) -> str | None:
    """The usual code, or None: `de` for `DE`, `deu` and `de-AT`, and `ar` for `arb`."""
    code = _subtags(name)[0]
    if listed := _listed(code):
        return listed
    if not is_language(name):
        return None
    from langcodes import Language
    from langcodes.data_dicts import LIKELY_SUBTAGS, MACROLANGUAGES

    usual = Language.get(code).prefer_macrolanguage().language
    # Most strings of three letters are a code, so a rare one counts only with its script.
    common = {*LIKELY_SUBTAGS, *MACROLANGUAGES, *MACROLANGUAGES.values()}
    return usual if usual in common or written_script(name) else None


def is_language(name: str) -> bool:
    """Whether the name starts with an ISO 639 code, however rare."""
    code, *subtags = _subtags(name)
    if not re.fullmatch("[a-z]{2,3}", code) or (code in FILE_SUFFIXES.split() and not subtags):
        return False
    from langcodes import tag_is_valid

    return code != "und" and tag_is_valid(code)


def is_ambiguous(suffix: str) -> bool:
    """Whether the suffix may be a language's code by chance, as `bak` is Bashkir's."""
    return len(suffix) == 3 and not _listed(suffix.lower())


def is_unmistakable(suffix: str) -> bool:
    """Whether this file suffix surely names a language, as `de` does and `tl` does not."""
    code, *subtags = _subtags(suffix)
    return bool(_listed(code)) and (len(code) > 2 or bool(subtags) or code in UNMISTAKABLE.split())


def are_varieties(one: str, other: str) -> bool:
    """Whether both name one language, as `pt-BR` and `pt-PT` do, or `sr` and `hr`."""
    codes = {known_language(one), known_language(other)}
    groups = map(str.split, VARIETIES.split(";"))
    return None not in codes and (len(codes) == 1 or any(codes <= {*group} for group in groups))


def closest_name(wanted: str, names: Sequence[str]) -> str | None:
    """The one name that means this variety. `pt-BR` finds `por_BR` or `pt`, but not `pt-PT`."""
    if same := [name for name in names if name.lower() == wanted.lower()]:
        return same[0]
    code = known_language(wanted)
    alike = {name for name in names if code and known_language(name) == code}
    if alike and _subtags(wanted)[1:]:
        variety = _variety(wanted)
        alike = {name for name in alike if _variety(name) == variety} or {
            name
            for name in alike
            if all(a == b or not (a and b) for a, b in zip(variety, _variety(name), strict=True))
        }
    return alike.pop() if len(alike) == 1 else None


def language_code(name: str) -> str:
    """The code whose rules apply. An unknown language gets a warning, and keeps its name."""
    if code := known_language(name):
        return code
    messages.warn(f"unknown language {name!r}: the general rules and English abbreviations apply")
    return re.sub(r"\W", "_", name.lower())


def macrolanguage_of(code: str) -> str | None:
    """The language that this one is a variety of: `zh` for `yue`, and `no` for `nb`."""
    from langcodes.data_dicts import MACROLANGUAGES

    return MACROLANGUAGES.get(code)


def written_script(name: str) -> str | None:
    """The ISO 15924 code that the name itself has: `Latn` for `sr-Latn`."""
    tags = _subtags(name)[1:]
    if tags and re.fullmatch("[a-z]{4}", tags[0]):
        return tags[0].title()
    return SCRIPT_NAMES.get(tags[-1]) if tags else None


def script_of(name: str) -> str | None:
    """The ISO 15924 code of the script that the name has, or else of its language's usual one."""
    if not (code := known_language(name)) or code == "cjk":
        return None
    from langcodes import Language
    from langcodes.data_dicts import LIKELY_SUBTAGS

    usual = LIKELY_SUBTAGS.get(code) or LIKELY_SUBTAGS.get(macrolanguage_of(code) or "")
    return written_script(name) or (usual and Language.get(usual).script)


def _listed(code: str) -> str | None:
    """The code for a name in TWO_LETTERS or ALIASES."""
    if code in TWO_LETTERS.split():
        return code
    return next((names[0] for names in map(str.split, ALIASES.split(";")) if code in names), None)


def _variety(name: str) -> tuple[str | None, str]:
    """The script, if the name or its region tells it, and whatever else the name holds."""
    script, tags = written_script(name), _subtags(name)[1:]
    rest = "-".join(tag for tag in tags if SCRIPT_NAMES.get(tag, tag.title()) != script)
    if rest and not script:
        from langcodes.data_dicts import LIKELY_SUBTAGS

        regional = LIKELY_SUBTAGS.get(f"{known_language(name)}-{rest.upper()}")
        script = written_script(regional) if regional else script_of(name)
    return script, rest


def _subtags(name: str) -> list[str]:
    """The lowercase parts of a tag such as `pt-BR`, or of a locale such as `ca_ES@valencia`."""
    return re.split("[-_@]", name.strip().lower())
