"""Character classes and Moses' lists, which derive.py takes from sacremoses at build time.

A class table has two levels. Its first PAGES bytes give a page number for each run of 256 code
points, and the pages after them have a byte of class bits for each code point.
"""

import os
import re
from functools import cache
from typing import Any

from preproc.errors import PreprocError

RULES_VERSION = "sacremoses 0.2.0"
FOLDER = os.path.join(os.path.dirname(__file__), "tables")
PAGES = 1 << 13  # room for any 21 bits, so that no input can read outside the table

# The class bits.
ALNUM = 1
ALPHA = 2
NUMBER = 4
LOWER = 8
WHITESPACE = 16
SMALL_LETTER = 32
EXTENDS = 64  # stays with the symbol before it
LETTER_S = 128  # the s of 1990's
END = 256  # stands for the end of the line
MEMBER = 1  # the only bit of a `character_set`

# In `length_table`, a character has one of these, or else its length in 240ths of a word.
SPACED_LETTER = 1
INVISIBLE = 2  # the zero-width space, which some writers put between unspaced words
DIVIDER = 3  # the Ethiopic word space
WORD = 240
# The scripts without spaces, by ISO 15924 code, each with the characters that say as much as one
# English word. They were counted on the Universal Declaration of Human Rights and on translated
# software messages; a script that neither has takes the figure of its kin.
CHARACTERS_PER_WORD = {
    "Hani": 1.6,
    "Yiii": 1.7,
    "Hira": 3.75,
    "Kana": 3.75,
    "Bopo": 3.75,
    "Thai": 5.2,
    "Laoo": 5.5,
    "Khmr": 5.5,
    "Lana": 5.5,
    "Tavt": 3.6,
    "Talu": 3.6,
    "Mymr": 7.0,
    "Tibt": 7.0,
    "Java": 6.0,
    "Bali": 6.0,
}

# The scripts that the table of letters tells apart.
SCRIPTS = """
Latn Cyrl Grek Arab Hebr Armn Geor Ethi Deva Beng Guru Gujr Orya Taml Telu Knda Mlym Sinh Thai Laoo
Khmr Mymr Tibt Hani Hira Kana Bopo Hang Thaa Syrc Tfng Cher Cans Mong Yiii Olck Mtei Nkoo Adlm Vaii
Java Bali Lana Tavt Talu Cakm Rohg Lisu Limb Sylo Copt
""".split()  # noqa: SIM905

CJK_LANGUAGES = ("zh", "ja", "ko", "cjk")
NUMERIC_ONLY = r"\s#NUMERIC_ONLY#"


def class_table(dialect: str, language: str) -> bytes:
    """The tokenizer's classes. sacremoses has CJK letters only in the languages that use them."""
    name = language if dialect == "sacremoses" and language in CJK_LANGUAGES else dialect
    return _read(f"{name}.classes")


def length_table() -> bytes:
    """The class table by which a line's length is measured in any script."""
    return _read("lengths.classes")


@cache
def letter_table() -> bytes:
    """The rows that _letters.pxd describes."""
    return _read("letters.table")


def character_set(name: str) -> bytes:
    """A table with the one class MEMBER."""
    return _read(f"{name}.set")


def rules(name: str) -> Any:
    """The lists that a step other than the tokenizer takes from sacremoses."""
    import json

    return json.loads(_read(f"{name}.json"))


def class_of(table: bytes, character: str) -> int:
    """The character's class bits."""
    return table[PAGES + (table[ord(character) >> 8] << 8) + (ord(character) & 255)]


def members(table: bytes, wanted: int) -> str:
    """The characters that are in one of the wanted classes."""
    pages = [table[start : start + 256] for start in range(PAGES, len(table), 256)]
    cells = [[cell for cell, bits in enumerate(page) if bits & wanted] for page in pages]
    return "".join(chr(page << 8 | cell) for page in range(0x1100) for cell in cells[table[page]])


def prefix_lines(language: str) -> tuple[str, ...]:
    """The lines of a language's nonbreaking-prefix file, or of the English one if it has none."""
    known = os.path.exists(os.path.join(FOLDER, f"{language}.prefixes"))
    return tuple(_read(f"{language if known else 'en'}.prefixes").decode().split("\n"))


def parse_prefixes(lines: tuple[str, ...], perl: bool) -> dict[str, bool]:
    """Map each nonbreaking prefix to whether it holds only before a number.

    Of two lines for one prefix, Perl believes the later, and sacremoses the numeric one.
    """
    prefixes: dict[str, bool] = {}
    for line in lines:
        if re.search(NUMERIC_ONLY, line):
            prefixes[line.split()[0] if perl else line.rpartition(" ")[0]] = True
        elif perl or line not in prefixes:
            prefixes[line] = False
    return prefixes


def _read(name: str) -> bytes:
    try:
        with open(os.path.join(FOLDER, name), "rb") as file:
            return file.read()
    except FileNotFoundError:
        raise PreprocError("the tokenizer's tables are missing; install preproc with pip") from None
