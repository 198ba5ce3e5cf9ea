"""Writes the tables that classes.py reads. The build runs it: importing sacremoses is too slow."""

import sys
from pathlib import Path

import regex
from sacremoses import MosesTokenizer
from sacremoses.corpus import NonbreakingPrefixes

from preproc.text.moses import classes

EVERY_CHARACTER = "".join(map(chr, range(0x110000)))
JOINERS = r"\u200c\u200d\u2060\u00ad\u180e"
EXTENDERS = rf"\p{{M}}{JOINERS}\p{{Emoji_Modifier}}\U000e0020-\U000e007f"


def having(properties: str) -> str:
    return "".join(regex.findall(f"[{properties}]+", EVERY_CHARACTER))


def sacremoses_classes(language: str) -> dict[int, str]:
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
    extenders = having(EXTENDERS)
    chosen = sacremoses_classes("en") | {classes.EXTENDS: extenders}
    for kind in (classes.ALNUM, classes.ALPHA, classes.NUMBER, classes.LOWER):
        chosen[kind] += perl_classes()[kind]
    chosen[classes.ALNUM] += extenders
    chosen[classes.ALPHA] += extenders
    return chosen


def pack(chosen: dict[int, str]) -> bytes:
    bits = bytearray(256 * classes.PAGES)
    for kind, characters in (chosen | {classes.LETTER_S: "s"}).items():
        for character in characters:
            bits[ord(character)] |= kind
    pages: dict[bytes, int] = {}
    index = [
        pages.setdefault(bytes(bits[start : start + 256]), len(pages))
        for start in range(0, len(bits), 256)
    ]
    return bytes(index) + b"".join(pages)


def write_tables(folder: Path) -> None:
    tables = {name: sacremoses_classes(name) for name in classes.CJK_LANGUAGES}
    tables |= {"sacremoses": sacremoses_classes("en")}
    tables |= {"perl": perl_classes(), "unicode": unicode_classes()}
    folder.mkdir(parents=True, exist_ok=True)
    for name, chosen in tables.items():
        (folder / f"{name}.classes").write_bytes(pack(chosen))
    prefixes = NonbreakingPrefixes()
    for language in set(prefixes.available_langs.values()):
        (folder / f"{language}.prefixes").write_bytes("\n".join(prefixes.words(language)).encode())


if __name__ == "__main__":
    write_tables(Path(sys.argv[1]))
