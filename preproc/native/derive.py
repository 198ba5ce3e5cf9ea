"""Writes the tables that classes.py reads, at build time, as sacremoses is slow to import."""

import json
import re
import sys
from functools import cache
from pathlib import Path

import regex
from sacremoses import (
    MosesDetokenizer,
    MosesDetruecaser,
    MosesPunctNormalizer,
    MosesTokenizer,
    MosesTruecaser,
)
from sacremoses.corpus import NonbreakingPrefixes
from sacremoses.util import is_cjk

from preproc.native import classes
from preproc.native.letters import letter_table

EVERY_CHARACTER = "".join(map(chr, range(0x110000)))
JOINERS = r"\u200c\u200d\u2060\u00ad\u180e"
EXTENDERS = rf"\p{{M}}{JOINERS}\p{{Emoji_Modifier}}\U000e0020-\U000e007f"
WIDE_PUNCTUATION = r"(?=[\p{ea=W}\p{ea=F}\p{ea=H}])[\p{P}\p{Sm}]"
# Unicode gives the marks for long and voiced kana to no script.
KANA_MARKS = "ーｰﾞﾟ\u3099\u309a"


@cache
def having(properties: str) -> str:
    """All characters in a class of the `regex` module, given without its brackets."""
    return "".join(regex.findall(f"[{properties}]+", EVERY_CHARACTER))


def sacremoses_classes(language: str) -> dict[int, str]:
    """The characters that have each class bit in sacremoses' tokenizer."""
    tokenizer = MosesTokenizer(language)
    return {
        classes.ALNUM: tokenizer.IsAlnum,
        classes.ALPHA: tokenizer.IsAlpha,
        classes.NUMBER: tokenizer.IsN.strip(),
        classes.LOWER: tokenizer.IsLower,
        classes.WHITESPACE: "".join(filter(str.isspace, EVERY_CHARACTER)),
    }


def perl_classes() -> dict[int, str]:
    return {
        classes.ALNUM: having(r"\p{Alphabetic}\p{Nd}"),
        classes.ALPHA: having(r"\p{Alphabetic}"),
        classes.NUMBER: having(r"\p{N}"),
        classes.LOWER: having(r"\p{Lowercase}"),
        classes.WHITESPACE: having(r"\p{White_Space}"),
        classes.SMALL_LETTER: having(r"\p{Ll}"),
    }


def unicode_classes() -> dict[int, str]:
    """The letters and numbers of both other dialects, with marks and joiners as letters too."""
    extenders = having(EXTENDERS)
    chosen = sacremoses_classes("en") | {classes.EXTENDS: extenders}
    for kind in (classes.ALNUM, classes.ALPHA, classes.NUMBER, classes.LOWER):
        chosen[kind] += perl_classes()[kind]
    chosen[classes.ALNUM] += extenders
    chosen[classes.ALPHA] += extenders
    return chosen


def length_table() -> bytes:
    """Each character's share of a word, or its kind, as `classes.SPACED_LETTER` explains."""
    kinds = dict.fromkeys(having(r"\p{L}\p{N}"), classes.SPACED_LETTER)
    kinds |= {"\u200b": classes.INVISIBLE, "\u1361": classes.DIVIDER}
    for script, size in classes.CHARACTERS_PER_WORD.items():
        members = having(rf"\p{{sc={script}}}") + (KANA_MARKS if script == "Kana" else "")
        # Two tone marks of Bopomofo also serve Latin, and lie below where the kernel looks.
        kinds |= {char: round(classes.WORD / size) for char in members if char >= "\u0e00"}
    return paged(bytes(kinds.get(character, 0) for character in EVERY_CHARACTER))


def normalizer_rules() -> dict[str, list[tuple[str, str, str]]]:
    """Each group's patterns and results, with the literal part that every match holds."""

    def literal(pattern: str) -> str:
        # Repeated spaces are replaced by one, so a lone one needs no rule.
        pattern = pattern.replace(" +", "  ").replace(r"\r", "\r")
        return re.sub(r"\\s\*|\\(.)|\(.*?\)", r"\1", pattern)

    return {
        group: [(pattern, result, literal(pattern)) for pattern, result in rules]
        for group, rules in vars(MosesPunctNormalizer).items()
        if group.isupper()
    }


def step_rules() -> dict[str, object]:
    """What `classes.rules` gives for each name."""
    casing = MosesDetruecaser()
    entities = MosesDetokenizer.MOSES_UNESCAPE_XML_REGEXES
    return {
        "normalizer": normalizer_rules(),
        "entities": {pattern.pattern: character for pattern, character in entities},
        "punctuation": {
            "opening": having(r"\p{Ps}¿¡"),
            "closing": having(r"\p{Pe}\p{Terminal_Punctuation}"),
            "currency": having(r"\p{Sc}"),
            "wide": "".join(regex.findall(WIDE_PUNCTUATION, EVERY_CHARACTER)),
        },
        "casing": {
            "ends": sorted(casing.SENT_END),
            "delays": sorted(casing.DELAYED_SENT_START),
            "small": sorted(casing.ALWAYS_LOWER),
        },
    }


def character_sets() -> dict[str, str]:
    """The characters of each `classes.character_set`."""

    def matching(pattern: re.Pattern[str]) -> str:
        return "".join(filter(pattern.match, EVERY_CHARACTER))

    literals = "".join(rule[2] for rules in normalizer_rules().values() for rule in rules)
    return {
        "alphabetic": MosesDetokenizer.IsAlpha,
        "cased": matching(MosesTruecaser().SKIP_LETTERS_REGEX),
        "cjk": "".join(filter(is_cjk, EVERY_CHARACTER)),
        "digit": "".join(re.findall(r"\d", EVERY_CHARACTER)),
        "han-and-kana": having(r"\p{sc=Hani}\p{sc=Hira}\p{sc=Kana}\p{sc=Bopo}") + KANA_MARKS,
        "non-printing": having(r"\p{C}").replace("\n", ""),
        # All that the normalizer's patterns name, apart from digits.
        "normalized": literals + ".<" + "".join(re.findall(r"[^\S\n]", EVERY_CHARACTER)),
        "opening": matching(MosesDetokenizer.IS_CURRENCY_SYMBOL),
    }


def pack(chosen: dict[int, str]) -> bytes:
    """The class table in which each bit has these characters."""
    bits = bytearray(len(EVERY_CHARACTER))
    for kind, characters in (chosen | {classes.LETTER_S: "s"}).items():
        for character in characters:
            bits[ord(character)] |= kind
    return paged(bytes(bits))


def paged(cells: bytes) -> bytes:
    """The two-level table that classes.py describes, from a byte for each code point."""
    pages: dict[bytes, int] = {}
    index = [
        pages.setdefault(cells[start : start + 256] or bytes(256), len(pages))
        for start in range(0, 256 * classes.PAGES, 256)
    ]
    return bytes(index) + b"".join(pages)


def tables() -> dict[str, bytes]:
    """The content of each file that classes.py reads, by its name."""
    prefixes = NonbreakingPrefixes()
    return {
        "sacremoses.classes": pack(sacremoses_classes("en")),
        "perl.classes": pack(perl_classes()),
        "unicode.classes": pack(unicode_classes()),
        **{f"{name}.classes": pack(sacremoses_classes(name)) for name in classes.CJK_LANGUAGES},
        "lengths.classes": length_table(),
        "letters.table": letter_table(),
        **{f"{name}.set": pack({classes.MEMBER: text}) for name, text in character_sets().items()},
        **{f"{name}.json": json.dumps(rules).encode() for name, rules in step_rules().items()},
        **{
            f"{language}.prefixes": "\n".join(prefixes.words(language)).encode()
            for language in prefixes.available_langs.values()
        },
    }


if __name__ == "__main__":
    for name, content in tables().items():
        Path(sys.argv[1], name).write_bytes(content)
