"""A cue's tags and entities, and hiding them from the model behind numbered tags."""

import html
from collections import defaultdict

import regex

# A tag as in HTML, a timestamp, or SubStation's {\an8}. A ruby's reading goes with its end tag.
TAG = regex.compile(
    r"<rt>[^<>\r\n]*+(?:</rt>)?(?:</(?P<closed>ruby)>)?|</ ?(?P<closed>[A-Za-z]++)[^<>\r\n]*+>"
    r"|<(?P<opened>[A-Za-z]++)[^<>\r\n]*+>|<(?P<time>\d[\d:.]*+)>"
    r"|\{(?:\\|[A-Za-z]:|(?=/?[biu]\}))[^{}\r\n]*+\}|\\[Nh]"
)
ENTITY = r"&(?:#\d{1,7}|#x[0-9A-Fa-f]{1,6}|\w{2,8});"
MARKUP = regex.compile(f"{TAG.pattern}|(?P<entity>{ENTITY})")
# An entity for one of these, such as &#39;, may be part of a word, so the model gets the character.
IN_WORDS = regex.compile(r"""[\p{L}\p{Pi}\p{Pf}'"]""")
NUMBERED = regex.compile(r"(</?g\d++>|<x\d++/>)")
ARROW = regex.compile("(?<!-)-{2,}+>")


def partners(tags: list[regex.Match[str]]) -> dict[int, int]:
    """The start of each tag that opens or closes a pair, with the start of the other."""
    open_tags, found = defaultdict(list), {}
    for tag in tags:
        if tag["opened"]:
            open_tags[tag["opened"].lower()].append(tag.start())
        elif tag["closed"] and (starts := open_tags[tag["closed"].lower()]):
            found[tag.start()] = start = starts.pop()
            found[start] = tag.start()
    return found


class HiddenTags:
    """`<font color=red>Hi</font> &amp; bye` gives the `text` `<g1>Hi</g1> <x2/> bye`."""

    def __init__(self, text: str) -> None:
        self._partners = partners([*TAG.finditer(text)])
        self._numbers: dict[int, int] = {}
        self._hidden: dict[str, str] = {}
        self.text = MARKUP.sub(self._hide, text)

    def restored(self, translation: str, *, is_webvtt: bool) -> str:
        """A part of the translation with the cue's own tags, and with nothing that ends a cue."""
        parts = NUMBERED.split(translation)
        if is_webvtt:
            parts[::2] = [html.escape(part, quote=False) for part in parts[::2]]
        parts[1::2] = [self._hidden.get(tag, "") for tag in parts[1::2]]
        return ARROW.sub("->", "".join(parts))

    def _hide(self, markup: regex.Match[str]) -> str:
        if markup["entity"] and IN_WORDS.fullmatch(character := html.unescape(markup[0])):
            return character
        start = markup.start()
        first = min(start, self._partners.get(start, start))
        number = self._numbers.setdefault(first, len(self._numbers) + 1)
        if start in self._partners:
            tag = f"<g{number}>" if start == first else f"</g{number}>"
        else:
            tag = f"<x{number}/>"
        self._hidden[tag] = markup[0]
        return tag
