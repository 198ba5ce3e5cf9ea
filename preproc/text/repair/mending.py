"""The repairs of one line. Each leaves alone whatever a careful writer may have meant."""

import re
from contextlib import suppress
from functools import cache

from preproc.text.repair.tags import with_gaps_for_tags
from preproc.text.scripts import has_unspaced


def _span(first: int, last: int) -> str:
    """The characters from one code point to another, both included."""
    return "".join(map(chr, range(first, last + 1)))


C1_CONTROLS = _span(0x80, 0x9F)
# The invisible characters to delete: also the soft hyphen and the byte order mark, but not
# joiners or marks of direction.
CONTROLS = (
    f"{_span(0, 8)}{_span(0xE, 0x1B)}\x7f{C1_CONTROLS.replace(chr(0x85), '')}\xad"
    f"{_span(0x206A, 0x206F)}\ufeff{_span(0xFFF9, 0xFFFC)}"
)
# The spaces that become a plain one: tabs, line breaks within a line, and those of fixed widths.
ODD_SPACES = f"\t\v\f\r{_span(0x1C, 0x1F)}\x85{_span(0x2000, 0x2006)}\u2008\u2028\u2029\u205f"
# No-break, thin and ideographic spaces. Typography asks for them, so only squeezing replaces them.
SET_SPACES = "\xa0\u2007\u2009\u200a\u202f\u3000"
ZERO_WIDTH_SPACE = "\u200b"

ENTITY = r"&(?:amp;)*(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});"
# If recoding would change only one or two characters, the line must match this. Else it may be
# good text: «AMANHÃ», »Überall, Ø½ and 5×³ all spell a character in some code page.
CLEAR_MOJIBAKE = (
    "(?![ÃÑÂÄÅĂ](?<=[A-ZÀ-ÞĐ].)[»«”“’‘›…–— \xa0?])[ÂÃÄÅÎÏÐÑĂĹРС][^\0-\x1f!->@-\x7f]"
    "|[à-ï][^\0-\x7f]{2}|(?:[×ØÙ][^\0-\x7f]){2}|[a-z][^\0-\x7f«»“”‘’–—…\xa0][^\0-\x7f]"
)
# Mojibake whose second byte became a space, so that it could be à or í.
LOST_BYTE = r"(?<=[^\W\d_])Ã [^\W\d_]"
# A no-break space or an à whose second byte became a space. Not the Welsh word Â, nor HÂLÂ or IRMÃ.
CLEAR_LOST_BYTE = r"""(?<=[^\sA-ZÀ-Þ"'(«“‘])Â |(?<![A-ZÀ-Þ])Ã |[ÂÃ] (?:[ !?:;%»]|$)"""
# Mojibake that ftfy misses: Ã…ret, (Ã¥r) and tÄ—vas.
# No word begins with Ã, or holds such a sign.
OVERLOOKED = (
    r"\bÃ[^\0-\x7f][A-Za-z]|[a-z][ÃÄÅ][^\0-\x7f]|[ÃÄÅ][¡-ª¬®-³µ¶¸-º¼-¿€ƒ†‡ˆ‰˜™Œ][a-z]"
    # Ş, ş, Ś, Ŝ, Ğ, ğ, Ș, ș, Ț, Ư, ư and ơ as first letters.
    r"|\b(?:Å[žŸšœ]|Ä[žŸ]|È[˜™š]|Æ[¯°¡])[a-zÃÄÅ]"
)
# An ANSI escape sequence that sets a colour.
COLOUR_CODE = r"\x1b\[[0-9;]*m"


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Compile a pattern on its first use, as most runs need few of them."""
    return re.compile(pattern)


def is_mojibake(line: str) -> bool:
    return _recoded(line) != line


def mend_mojibake(line: str) -> str:
    """Undo mojibake, unless a byte is lost: a guess would hide the damage from the scorer."""
    return line if _compiled(LOST_BYTE).search(line) else _recoded(line)


def _recoded(line: str) -> str:
    """The line as ftfy recodes it, with its known misses added and its doubtful changes undone."""
    import ftfy

    # ftfy judges a word by what stands before it, so the first word gets a neighbour too.
    padded = f"a {line}"
    # ftfy would go on to delete a Welsh Â that it has restored, unless an LF hides the space.
    guarded = _compiled(r"(?<!\w)Ã[‚\x82](?= )").sub("\\g<0>\n", padded)
    recoded = ftfy.fix_encoding(guarded)[2:].replace("\n", "")
    if recoded == line:
        if _compiled(OVERLOOKED).search(line):
            with suppress(UnicodeError):
                return line.encode("sloppy-windows-1252").decode()  # ftfy registers this codec
        return line
    # ftfy also takes a space after these capitals for a lost byte, which alone is weak evidence.
    masked = _compiled("[ÂÃÅÎÐÙ] ").sub("A ", padded)
    if masked != padded and ftfy.fix_encoding(masked) == masked:
        return recoded if _compiled(CLEAR_LOST_BYTE).search(line) else line
    is_slight = 0 < len(line) - len(recoded) < 3
    is_doubtful = is_slight and not _compiled(f"{CLEAR_MOJIBAKE}|{OVERLOOKED}").search(line)
    return line if is_doubtful else recoded


def has_markup(line: str) -> bool:
    return mend_tags(line) != line or mend_entities(line) != line


def mend_tags(line: str) -> str:
    return _with_gaps_settled(with_gaps_for_tags(line), " \n", "\n")


def mend_entities(line: str) -> str:
    """Decode HTML's entities, even one that was escaped again, as `&amp;eacute;`."""
    return _compiled(ENTITY).sub(_decoded, line)


def _decoded(entity: re.Match[str]) -> str:
    """The text of a match of ENTITY. An unknown entity stays, and a line end becomes a space."""
    import html
    import html.entities

    name = re.sub("^&(?:amp;)*(?=.)", "", entity[0])
    if name[0] != "#":
        return html.entities.html5.get(name, f"&{name}").replace("\n", " ")
    text = html.unescape(f"&{name}").replace("\n", " ")
    return entity[0] if text == "\ufffd" else text


def mend_controls(line: str) -> str:
    return _compiled(f"{COLOUR_CODE}|[{CONTROLS}]").sub("", line)


def mend_spaces(line: str, squeezes: bool) -> str:
    """Turn an odd space and those around it into one plain space, or into none at an end.

    With `squeezes`, do that to every run of spaces of any kind.
    """
    if ZERO_WIDTH_SPACE in line:
        line = _compiled(f"{ZERO_WIDTH_SPACE}+").sub(_word_divider, line)
    if squeezes:
        return _compiled(f"[ {ODD_SPACES}{SET_SPACES}]+").sub(" ", line).strip(" ")
    # One no-break space binds two words, but several, or one at an end, are padding.
    line = _compiled("(?<![^ \xa0])\xa0|\xa0(?![^ \xa0])").sub("\t", line)
    return _with_gaps_settled(line, f" {ODD_SPACES}", ODD_SPACES)


def _word_divider(match: re.Match[str]) -> str:
    """Keep a zero-width space only in a script such as Khmer or Thai, where it parts words."""
    around = match.string[max(match.start() - 1, 0) : match.end() + 1]
    return match[0] if has_unspaced(around) else ""


def _with_gaps_settled(line: str, spaces: str, gaps: str) -> str:
    """Turn each run of `spaces` that holds one of `gaps` into one plain space.

    Such a run vanishes at the ends of the line, or if it is only LFs, which stand for inline tags.
    """

    def settled(run: re.Match[str]) -> str:
        if not run[0].strip(" "):
            return run[0]
        return " " if run.start() and run.end() < len(line) and run[0].strip("\n") else ""

    return _compiled(f"[{spaces}]+").sub(settled, line) if re.search(f"[{gaps}]", line) else line
