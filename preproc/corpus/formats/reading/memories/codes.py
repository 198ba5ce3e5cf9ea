"""What an inline code stands for: formatting, a break or space, a character, or a placeholder."""

import html
import re
from base64 import b64decode
from functools import lru_cache
from html.entities import html5

from preproc.corpus.formats.reading.markup import unescaped
from preproc.portable.matching.placeholders import find_placeholders
from preproc.text.repair.tags import BLOCKS

# The text of a variable whose own text is stored nowhere.
UNNAMED = "\0"
# A longer code, such as an embedded image, is not cached.
LONGEST_CACHED = 2000
# How often a code may be wrapped or escaped again, as when a tool imports another's XLIFF.
MOST_LAYERS = 4

# The names below are those of types and tags, in the form that `_bare` gives.
SPACES = re.compile(
    rf"{BLOCKS}|block|caption|paragraph|table|br\d+|[ls]br|[clp]b|cr|lf|crlf|newline|linefeed|"
    r"(?:hard|soft|forcedline|line|page|column|frame|section|paragraph)?break|"
    r"(?:hard|soft|carriage)return|(?:p|rightindent)?tab|tabulat(?:or|ion)|(?:nb|en|em|thin)sp|"
    r"(?:white|hard|number|figure|hair|thin|en|em|(?:narrow)?non?break(?:ing)?)?space|"
    r"text:s|:t|:hs"
)
CHARACTERS = {
    **dict.fromkeys(["nobreakhyphen", "nonbreakhyphen", "nonbreakinghyphen", "hardhyphen"], "-"),
    **dict.fromkeys(["softhyphen", "softbreakhyphen", "optionalhyphen", "dischyphen", "shy"], ""),
    **dict(zip(["endash", "emdash", "bullet"], "–—•", strict=True)),
    **dict(zip(["lquote", "rquote", "ldblquote", "rdblquote"], "‘’“”", strict=True)),
}
VARIABLES = {"var", "variable", "placeholder", "param", "parameter", "date", "time"}
# A note or an index entry, whose own breaks are not the sentence's.
ASIDES = {"fnote", "enote", "index"}
# RTF's and FrameMaker's control words, and the escapes of a program's string.
CONTROL_WORDS = {
    **dict.fromkeys(["line", "par", "page", "column", "sect", "cell", "tab", "~"], " "),
    **dict.fromkeys(["enspace", "emspace", "qmspace", "n", "r", "t"], " "),
    **dict.fromkeys(["x08", "x09", "x10", "x11", "x12", "x13", "x14", "'a0"], " "),
    **dict.fromkeys(["_", "x15"], "-"),
    **dict.fromkeys(["-", "x04"], ""),
}
# InDesign's special characters: a tab to the right margin, and a column or page break.
INDESIGN_SPACES = r"\?ACE 8\?|cNextXChars:\w+"
# No-break and soft hyphens, also Word's, as a reader of the text sees them.
AS_READ = str.maketrans({"\u2011": "-", "\x1e": "-", "\xad": None, "\x1f": None})

MEMOQ = re.compile(r"""\s(val|mmq78catalogvalue)=(?:"([^"]*+)"|'([^']*+)')""")
# The code of an XLIFF that was itself translated in another tool, and MateCat's encoded content.
NESTED = re.compile(r'<x(?=\s)(?:.*?\sequiv-text="(?P<text>[^"]++)"|.*?\sctype="(?P<type>[^"]++)")')
BASE64 = re.compile(r"base64:((?:[A-Z\d+/]{4})*+(?:[A-Z\d+/]{2}[A-Z\d+/=]=)?)", re.I | re.A)
ESCAPED_MARKUP = re.compile(r"&lt;[^<]*&gt;|&amp;#?\w+;")
MARKUP = re.compile(
    rf"(?P<space><(?:{INDESIGN_SPACES})>|\[(?i:br)/?\])|<0x(?P<hex>[0-9A-Fa-f]{{4}})>|"
    r"""</?(?:Char )?(?P<tag>[\w:.?!-]*+)(?:"[^"<]*+"|'[^'<]*+'|[^<>])*+>|"""
    r"\\u(?P<escape>[0-9A-Fa-f]{4})(?!\d? ?(?:\?|\\'))|"
    r"\{?\\(?:u(?P<decimal>\d{1,5}) ?(?:\?|\\'..)|(?P<word>x\d\d|'a0|[a-zA-Z]++|[~_-])\d*+ ?)\}?"
)
BBCODE = r"\[(?i:[bisu]|br|bold|italic|center|code|color|img|link|list|quote|size|su[bp]|url)\]"
# Placeholders that running text is not searched for, but that are clear in a code of their own:
# `%2`, `$name`, `:count`, `$(name)`, `{first name}`, `[Name]`, `__name__`, `<%= name %>`.
VARIABLE = re.compile(
    r"%%|[%$@:](?:\w[\w.$#@]*+|\(\w++\)|<\w++>\w)|__\w+__|<%=.*%>|\{\{[^#/].*\}\}|"
    rf"\{{\w[\w .-]*+\}}|(?!{BBCODE})\[++\w[\w .-]*+\]++"
)
ENTITY = r"&(?:#(?:x([0-9a-fA-F]{1,6})|(\d{1,7}))|[\w.-]++);"
# A character in a code is text unless it is ASCII, like Markdown's `*`, or marks an object.
CHARACTER = r"[^\0-\x9f\ue000-\uf8ff\ufffc]"
TEXT = re.compile(rf"(?:{ENTITY}|\s|(?!\w){CHARACTER})++|{CHARACTER}|[&-]")


def text_of_code(content: str, type: str = "", *, is_paired: bool = False) -> str | None:
    """The text that a code stands for, or None if it is formatting.

    `content` is the code in the original's format, and `type` is what the file calls it. A break
    or a space of any kind gives one space. The start or end of a pair is never a placeholder.

        <b>  None        </p><p>  " "        &amp;  "&"        %s<br>  "%s "
    """
    find = _text_of_code if len(content) > LONGEST_CACHED else _cached_text_of_code
    return find(content, type, is_paired)


def _text_of_code(content: str, type: str, is_paired: bool) -> str | None:
    kind = _bare(type)
    # memoQ writes `{}` for formatting that has no markup.
    if kind in ASIDES or (content == "{}" and kind and kind not in VARIABLES):
        return None
    if (named := _text_of_name(kind)) is not None:
        return named
    content = unwrapped(unescaped(content))
    text = content if VARIABLE.fullmatch(content) else MARKUP.sub(_text_of_markup, content)
    if kind in VARIABLES and not is_paired:
        return " ".join(text.split()) or UNNAMED
    if TEXT.fullmatch(text) or (not is_paired and _is_placeholders(text)):
        return re.sub(r"\s+", " ", re.sub(ENTITY, _character, text).translate(AS_READ))
    # Among markup that is not understood, a known break still counts.
    return " " if "\v" in text else None


_cached_text_of_code = lru_cache(4096)(_text_of_code)


def _bare(name: str) -> str:
    """`linebreak` for `x-line-break`, `text:line-break` or `xlf:LineBreak`."""
    if (name := name.lower()) in ("text:s", ":t", ":hs"):
        return name
    return re.sub(r"^x-(?:html-)?|[-_ ?]", "", name.rpartition(":")[2])


def _text_of_name(name: str) -> str | None:
    return " " if SPACES.fullmatch(name) else CHARACTERS.get(name)


def unwrapped(content: str) -> str:
    """The original's own code, out of the tags and the escaping that tools put around it."""
    for _ in range(MOST_LAYERS):
        if "mq" in content and content.lstrip()[:1] == "<" and (value := MEMOQ.search(content)):
            is_character = "<mq:ch" in content
            content = html.unescape(value[2] or value[3] or "")
            if is_character and (len(content) == 1 or content.isalpha()):
                return f"&#{ord(content)};" if len(content) == 1 else f"<{content}/>"
        elif nested := NESTED.match(content):
            content = html.unescape(nested["text"] or f"<{nested['type']}/>")
        elif encoded := BASE64.fullmatch(content):
            content = b64decode(encoded[1]).decode(errors="replace")
        elif "<" not in content and ESCAPED_MARKUP.match(content):
            content = html.unescape(content)
    return content


def _is_placeholders(text: str) -> bool:
    """Whether the text has whole placeholders, and no words beside them: `%s`, or `({0}%)`."""
    if VARIABLE.fullmatch(text.strip()):
        return True
    bounds = [at for match in find_placeholders(text) for at in match.span()]
    starts, ends = [0, *bounds[1::2]], [*bounds[::2], len(text)]
    rest = "".join(text[start:end] for start, end in zip(starts, ends, strict=True))
    is_whole = text.count("{") == text.count("}")
    return bool(bounds) and is_whole and not re.search(r"[\w\\<>]", re.sub(ENTITY, "", rest))


def _character(entity: re.Match[str]) -> str:
    """The entity's character. An entity that HTML lacks is a variable, and stays."""
    if not (entity[1] or entity[2]):
        return html5.get(entity[0][1:], entity[0])
    code = int(entity[1], 16) if entity[1] else int(entity[2])
    return chr(code) if code < 128 and chr(code).isspace() else html.unescape(entity[0])


def _text_of_markup(match: re.Match[str]) -> str:
    """What a match of MARKUP leaves. A break is a vertical tab, and a character is an entity."""
    if number := match["hex"] or match["escape"]:
        return f"&#x{number};"
    if match["decimal"]:
        return f"&#{match['decimal']};"
    if match["word"]:
        text = CONTROL_WORDS.get(match["word"], CHARACTERS.get(match["word"]))
    else:
        text = " " if match["space"] else _text_of_name(_bare(match["tag"] or ""))
    if text is None:
        return ""
    return "\v" if text == " " else f"&#{ord(text or chr(0xAD))};"
