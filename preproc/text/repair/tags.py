"""Finding HTML's tags in a line, and telling markup from the tags that a sentence speaks of."""

import re
from functools import cache

from preproc.text.scripts import has_unspaced

# Elements that separate words when their tags are removed, and those that do not.
BLOCKS = "blockquote|br|dd|div|dl|dt|h[1-6]|hr|li|ol|p|tbody|td|th|thead|tr|ul"
INLINE = "b|em|font|i|nobr|span|strong|sub|sup|u|wbr"
# Elements whose names are words. Without attributes or a partner, such a tag may be a
# placeholder, as in "cp <source> <target>".
WORDY_BLOCKS = (
    "address|article|aside|body|button|caption|center|figcaption|figure|footer|form|head|header|"
    "html|iframe|img|input|label|link|main|meta|nav|noscript|option|pre|script|section|select|"
    "source|style|table|textarea|title|video"
)
WORDY_INLINE = "a|abbr|big|cite|code|del|ins|kbd|mark|o:p|q|small|strike|time|tt|var"
# Elements that have no closing tag.
VOID = "br|hr|img|input|link|meta|source|wbr"
# Inline elements that do separate two numbers: <del>10</del><ins>20</ins>.
NUMBER_DIVIDERS = "del|ins|small|strike"
# Only these attributes count without a value, or "a<b and c>d" would hold a tag.
SWITCHES = (
    "allowfullscreen|async|autoplay|checked|controls|defer|disabled|hidden|multiple|noshade|nowrap|"
    "readonly|required|selected"
)
ATTRIBUTE = rf"""\s+(?:[\w:-]++\s*=\s*(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++)|{SWITCHES})"""
# Comments, doctypes, scripts and styles, which go with their content. A script must have marks of
# code, and must not begin with three plain words.
CODE = (
    r"<!--[^<>]*+(?<=--)>|<!doctype\s[^<>]*+>|<(script|style)\b[^<>]*+>"
    r"(?![,.]?\s+(?:[^\W\d_]++,?\s++){3})(?=[^<]*?[;={(])[^<]*+</\1>"
)
# CODE, or a known tag. `rest` is its attributes and any slash, and `empty` a closing tag that
# follows at once, or after `dots`.
TAG = (
    rf"(?i){CODE}|<(?P<closes>/?)(?P<name>{BLOCKS}|{INLINE}|{WORDY_BLOCKS}|{WORDY_INLINE})"
    rf"(?P<rest>(?:{ATTRIBUTE})*+\s*/?)>(?P<empty>(?P<dots>\.\.\.|…)?</(?P=name)>)?"
)
# Words of a sentence about markup. They decide where a tag's place alone does not.
ABOUT_MARKUP = (
    r"(?i)(?-i:\btags?\b|HTML|-Tag)|\b(?:[eé]l[eé]ment|balise|etiquet|znacznik|comment|komment|"
    r"comentari|тег|элемент|коммент)|标签|標籤|元素|注释|タグ|要素|コメント|태그|요소|แท็ก"
)
# The two ends of a comment, as a sentence names them.
COMMENT_MARKS = r"<!--\s*(?:\.\.\.|…|and|und|et|en|y|e|и|和|と)(?:\s|-->)"
# A sentence that runs through both ends, in any language: "Use <!-- to open it and --> to end it".
COMMENT_AS_WORDS = r"<!-- (?:[^\W\d_]++,? ){3,}-->"
OPENING_MARKS, CLOSING_MARKS = "\"'`(“„‘«「（", "\"'`)”“’»」）.,;:!?-/、，。"
# How many characters before and after a tag are looked at.
NEAR = 8

# A superscript or a subscript, which may hold a link or a style.
SCRIPT = rf"(?i)<(su[bp])(?:{ATTRIBUTE})*+\s*>((?:[^<]++|<(?!/?su[bp]\b))*+)</\1>"
RAISED = {
    "sup": str.maketrans("0123456789+-−–=()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾"),
    "sub": str.maketrans("0123456789+-−–=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎"),
}
# Superscripts that mean the same unraised: signs, notes' numbers, and the ends of 1st and Mme.
SAME_ON_THE_LINE = (
    r"[\W_ºª]*|\[\w+\]|TM|SM|st|nd|rd|th|[eoar]s?|i?[èe](?:me|re?)s?|res?|n?de|ste|mes?|lles?|gr"
)

# Stand-ins for a removed tag, until the spaces around it are settled. No line has a line end.
INLINE_GAP, BLOCK_GAP = "\n\n", "\n \n"


def with_gaps_for_tags(line: str) -> str:
    """The line with a stand-in for each tag that is markup."""
    line = re.sub(SCRIPT, _raised, line) if re.search("(?i)</su[bp]>", line) else line
    tags = [*re.finditer(TAG, line)]
    is_about_markup = bool(tags and re.search(ABOUT_MARKUP, re.sub(TAG, " ", line)))
    partners = _partners(tags)
    stays = [_stays(tag, at in partners, is_about_markup) for at, tag in enumerate(tags)]
    pieces: list[str] = []
    done = 0
    for at, tag in enumerate(tags):
        if not (stays[at] and stays[partners.get(at, at)]):
            pieces += line[done : tag.start()], _gap(tag)
            done = tag.end()
    return "".join([*pieces, line[done:]])


def _raised(script: re.Match[str]) -> str:
    """10<sup>6</sup> becomes 10⁶. What plain text cannot raise keeps its tags, as 2<sup>n</sup>."""
    import html

    kind, text = script[1].lower(), re.sub(TAG, "", script[2])
    plain = html.unescape(text).strip()
    if re.fullmatch(r"[-−–+=()]*[0-9][-−–+=()0-9]*|[-−–+]", plain):
        return plain.translate(RAISED[kind]) + " " * text.endswith(" ")
    if not plain or (kind == "sup" and re.fullmatch(SAME_ON_THE_LINE, plain)):
        return text
    return script[0]


def _partners(tags: list[re.Match[str]]) -> dict[int, int]:
    """Map the index of each opening tag to that of its closing tag, and the reverse."""
    partners: dict[int, int] = {}
    unclosed: dict[str, list[int]] = {}
    for at, tag in enumerate(tags):
        opened = unclosed.setdefault(_name(tag), [])
        if tag["closes"] and opened:
            partners[at] = opened.pop()
            partners[partners[at]] = at
        elif not (tag["closes"] or tag["empty"]):
            opened.append(at)
    return partners


def _stays(tag: re.Match[str], is_paired: bool, is_about_markup: bool) -> bool:
    """Whether the sentence speaks of this tag, as in "Use <b> for bold", so that it is no markup.

    Markup clings to its text or stands between sentences, while such a tag stands as a word does.
    """
    name = _name(tag)
    is_bare = not (tag["rest"] or tag["closes"] or tag["empty"] or is_paired)
    if _is_among(name, "sub|sup") or (is_bare and _is_among(name, WORDY_BLOCKS, WORDY_INLINE)):
        return True
    before = tag.string[max(tag.start() - NEAR, 0) : tag.start()]
    after = tag.string[tag.end() : tag.end() + NEAR]
    is_unclosed = not (is_paired or tag["closes"] or tag["empty"] or _is_among(name, VOID))
    if tag[1] or not _stands_alone(before, after, is_about_markup or is_unclosed):
        return False
    last, first = before.rstrip()[-1:], after.lstrip()[:1]
    if last == ">" or first == "<":
        return False
    if is_about_markup and not tag["rest"]:
        return True
    if tag[0].startswith("<!--"):
        runs_on = (last.isalpha() or last == ",") and not tag[0][5].isupper()
        return bool(
            re.match(COMMENT_MARKS, tag[0]) or (runs_on and re.match(COMMENT_AS_WORDS, tag[0]))
        )
    if tag["rest"] and not (is_unclosed or (is_about_markup and not is_paired)):
        return False
    if last in ("", ".", "!", "?", "。"):  # <div> is a block
        wraps_line = f"</{name}>" in tag.string[-2 * NEAR :].lower()
        is_plain = not (tag["rest"] or tag["closes"] or _is_among(name, VOID))
        return first.islower() and is_plain and not wraps_line
    if _is_among(name, VOID):  # Main Street <br> London
        return first.islower() or first in (".", ",")
    return bool(first or is_unclosed or (is_paired and tag["closes"]))


def _stands_alone(before: str, after: str, excuses_unspaced: bool) -> bool:
    """Whether no word clings to a tag between these two texts.

    Chinese words and Korean particles cling to anything. `excuses_unspaced` lets them.
    """
    left, right = before[-1:], after[:1]
    if excuses_unspaced and (has_unspaced(left + right) or "가" <= right <= "힣"):
        return True
    return (left.isspace() or left in OPENING_MARKS) and (right.isspace() or right in CLOSING_MARKS)


def _gap(tag: re.Match[str]) -> str:
    """The stand-in for a tag that is removed."""
    parts_words = _is_among(_name(tag), BLOCKS, WORDY_BLOCKS)
    if _is_among(_name(tag), NUMBER_DIVIDERS) and tag.string[tag.end() : tag.end() + 1].isdecimal():
        before = tag.string[max(tag.start() - 2 * NEAR, 0) : tag.start()]
        parts_words = bool(re.search(r"\d(?:</\w+>)?$", before))
    gap = BLOCK_GAP if parts_words else INLINE_GAP
    return gap + tag["dots"] + gap if tag["dots"] else gap


def _name(tag: re.Match[str]) -> str:
    """The element's name in lower case, or "" for a comment, a doctype or a script."""
    return (tag["name"] or "").lower()


@cache
def _is_among(name: str, *names: str) -> bool:
    """Whether the element is in one of these lists, such as BLOCKS."""
    return bool(re.fullmatch("|".join(names), name))
