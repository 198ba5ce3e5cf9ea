"""The repairs of one line. Each leaves alone whatever a careful writer may have meant."""

import re
from functools import cache

from preproc.text.scripts import has_unspaced


def _span(first: int, last: int) -> str:
    return "".join(map(chr, range(first, last + 1)))


C1_CONTROLS = _span(0x80, 0x9F)
# With the soft hyphen and the byte order mark. Joiners and marks of direction are part of the text.
CONTROLS = (
    f"{_span(0, 8)}{_span(0xE, 0x1B)}\x7f{C1_CONTROLS.replace(chr(0x85), '')}\xad"
    f"{_span(0x206A, 0x206F)}\ufeff{_span(0xFFF9, 0xFFFC)}"
)
# Tabs, line breaks within a line, and the spaces of set widths.
ODD_SPACES = f"\t\v\f\r{_span(0x1C, 0x1F)}\x85{_span(0x2000, 0x2006)}\u2008\u2028\u2029\u205f"
# No-break, thin and ideographic spaces, which typography asks for.
SET_SPACES = "\xa0\u2007\u2009\u200a\u202f\u3000"
ZERO_WIDTH_SPACE = "\u200b"

# Elements that part words, and those that do not.
BLOCKS = "blockquote|br|dd|div|dl|dt|h[1-6]|hr|li|ol|p|tbody|td|th|thead|tr|ul"
INLINE = "b|em|font|i|nobr|span|strong|sub|sup|u|wbr"
# Alone and bare, these may be a placeholder, as in "cp <source> <target>".
WORDY_BLOCKS = (
    "address|article|aside|body|button|caption|center|figcaption|figure|footer|form|head|header|"
    "html|iframe|img|input|label|link|main|meta|nav|noscript|option|pre|script|section|select|"
    "source|style|table|textarea|title|video"
)
WORDY_INLINE = "a|abbr|big|cite|code|del|ins|kbd|mark|o:p|q|small|strike|time|tt|var"
# Only these count without a value, or "a<b and c>d" would hold a tag.
SWITCHES = (
    "allowfullscreen|async|autoplay|checked|controls|defer|disabled|hidden|multiple|noshade|nowrap|"
    "readonly|required|selected"
)
ATTRIBUTE = rf"""\s+(?:[\w:-]++\s*=\s*(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++)|{SWITCHES})"""
# What is no text at all.
CODE = r"<!--[^<>]*+(?<=--)>|<!doctype\s[^<>]*+>|<(script|style)\b[^<>]*+>[^<]*+</\1>"
TAG = (
    rf"(?i){CODE}|<(?P<closes>/?)(?P<name>{BLOCKS}|{INLINE}|{WORDY_BLOCKS}|{WORDY_INLINE})"
    rf"(?P<rest>(?:{ATTRIBUTE})*+\s*/?)>"
)
ENTITY = r"&(?:amp;)*(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});"
# Where only one or two characters would change, the line must hold one of these. Else it may be
# good text: «AMANHÃ», »Überall, Ø½ and 5×³ all spell a character in some code page.
CLEAR_MOJIBAKE = (
    "(?![ÃÑÂÄÅĂ](?<=[A-ZÀ-ÞĐ].)[»«”“’‘›…–— \xa0?])[ÂÃÄÅÎÏÐÑĂĹРС][^\0-\x1f!->@-\x7f]"
    "|[à-ï][^\0-\x7f]{2}|(?:[×ØÙ][^\0-\x7f]){2}|[a-z][^\0-\x7f«»“”‘’–—…\xa0][^\0-\x7f]"
)
# The second byte became a space, and was that of à or of í.
LOST_BYTE = r"(?<=[^\W\d_])Ã [^\W\d_]"
# What a terminal takes for a colour.
COLOUR_CODE = r"\x1b\[[0-9;]*m"
# Stand-ins for a removed tag, until the spaces around it are settled. No line has a line end.
INLINE_GAP, BLOCK_GAP = "\n\n", "\n \n"


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """On first use, as most runs need few of them."""
    return re.compile(pattern)


def is_mojibake(line: str) -> bool:
    return _recoded(line) != line


def mend_mojibake(line: str) -> str:
    """A guess at a lost byte would hide the damage from the scorer."""
    return line if _compiled(LOST_BYTE).search(line) else _recoded(line)


def _recoded(line: str) -> str:
    import ftfy

    recoded = ftfy.fix_encoding(line)
    is_slight = 0 < len(line) - len(recoded) < 3
    return line if is_slight and not _compiled(CLEAR_MOJIBAKE).search(line) else recoded


def has_markup(line: str) -> bool:
    return mend_tags(line) != line or mend_entities(line) != line


def mend_tags(line: str) -> str:
    closed = set(re.findall(r"</([\w:]+)>", line.lower()))

    def gap(tag: re.Match[str]) -> str:
        name = (tag["name"] or "span").lower()
        is_bare = not (tag["closes"] or tag["rest"] or name in closed)
        if is_bare and name in f"{WORDY_BLOCKS}|{WORDY_INLINE}".split("|"):
            return tag[0]
        return BLOCK_GAP if name in f"{BLOCKS}|{WORDY_BLOCKS}".split("|") else INLINE_GAP

    return _with_gaps_settled(_compiled(TAG).sub(gap, line), " \n", "\n")


def mend_entities(line: str) -> str:
    """An entity that was escaped again, as `&amp;eacute;`, is decoded all the way."""
    return _compiled(ENTITY).sub(_decoded, line)


def _decoded(entity: re.Match[str]) -> str:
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
    """An odd space, with any others around it, becomes one plain space, or none at an end."""
    if ZERO_WIDTH_SPACE in line:
        line = _compiled(f"{ZERO_WIDTH_SPACE}+").sub(_word_divider, line)
    if squeezes:
        return _compiled(f"[ {ODD_SPACES}{SET_SPACES}]+").sub(" ", line).strip(" ")
    # One no-break space binds two words, but several, or one at an end, are padding.
    line = _compiled("(?<![^ \xa0])\xa0|\xa0(?![^ \xa0])").sub("\t", line)
    return _with_gaps_settled(line, f" {ODD_SPACES}", ODD_SPACES)


def _word_divider(found: re.Match[str]) -> str:
    """Khmer, Thai and their kin mark words with it."""
    around = found.string[max(found.start() - 1, 0) : found.end() + 1]
    return found[0] if has_unspaced(around) else ""


def _with_gaps_settled(line: str, spaces: str, gaps: str) -> str:
    """Shorten each run of the spaces that has one of the gaps. LFs alone leave nothing."""

    def settled(run: re.Match[str]) -> str:
        if not run[0].strip(" "):
            return run[0]
        return " " * bool(run.start() and run.end() < len(line) and run[0].strip("\n"))

    return _compiled(f"[{spaces}]+").sub(settled, line) if re.search(f"[{gaps}]", line) else line
