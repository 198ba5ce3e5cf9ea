"""XML elements that know their place in the file, so that an edit changes no other byte."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from html import escape
from typing import NamedTuple

TAG = re.compile(rb"""<(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")
TAG_NAME = re.compile(r"<([^\s/>]++)")
ATTRIBUTE = re.compile(r"""(?<!\s)(\s++([^\s=]++)\s*+=\s*+)("[^"]*+"|'[^']*+')""")

# The attributes to set, and those to remove as None.
Changes = Mapping[str, str | None]


class Splice(NamedTuple):
    """The bytes from `start` to `end` are to become `text`."""

    start: int
    end: int
    text: str


class Window:
    """The part of the file that is parsed and not yet written, in UTF-8."""

    def __init__(self) -> None:
        self.data = bytearray()
        # Where `data` starts in the file.
        self.offset = 0

    def text(self, start: int, end: int) -> str:
        return self.data[start - self.offset : end - self.offset].decode()

    def spliced(self, start: int, end: int, splices: Iterable[Splice]) -> str:
        parts: list[str] = []
        for splice in sorted(splices):
            parts += self.text(start, splice.start), splice.text
            start = splice.end
        return "".join([*parts, self.text(start, end)])

    def take(self, end: int, splices: Iterable[Splice]) -> str:
        """Remove the text up to `end`, and return it with the splices."""
        text = self.spliced(self.offset, end, splices)
        del self.data[: end - self.offset]
        self.offset = end
        return text

    def end_of_tag(self, start: int) -> int:
        tag = TAG.match(self.data, start - self.offset)
        assert tag, "the parser has read it"
        return tag.end() + self.offset


class Element:
    """An element in a window. `name` is in lower case, and lacks the root's namespace prefix."""

    __slots__ = "attributes", "children", "content_end", "name", "start", "window"

    def __init__(self, window: Window, name: str, attributes: dict[str, str], start: int) -> None:
        self.window, self.name, self.attributes = window, name, attributes
        self.start = self.content_end = start
        self.children: list[Element | str] = []

    def find(self, name: str) -> "Element | None":
        for child in self.children:
            if not isinstance(child, str) and child.name == name:
                return child
        return None

    def elements(self) -> list["Element"]:
        return [child for child in self.children if not isinstance(child, str)]

    def descendants(self) -> Iterator["Element"]:
        for child in self.elements():
            yield child
            yield from child.descendants()

    @property
    def text(self) -> str:
        """The characters that lie directly in the element."""
        return "".join([child for child in self.children if isinstance(child, str)])

    @property
    def content_start(self) -> int:
        return self.window.end_of_tag(self.start)

    @property
    def end(self) -> int:
        if not self.children and self.start_tag.endswith("/>"):
            return self.content_start
        return self.window.end_of_tag(self.content_end)

    @property
    def start_tag(self) -> str:
        return self.window.text(self.start, self.content_start)

    @property
    def end_tag(self) -> str:
        return self.window.text(self.content_end, self.end)

    @property
    def content(self) -> str:
        return self.window.text(self.content_start, self.content_end)

    @property
    def markup(self) -> str:
        return self.window.text(self.start, self.end)

    @property
    def is_cdata(self) -> bool:
        return self.window.data.startswith(b"<![CDATA[", self.content_start - self.window.offset)

    @property
    def indent(self) -> str:
        """The spaces before the element, from the last line end on."""
        data, at = self.window.data, self.start - self.window.offset
        before = data[data.rfind(b">", 0, at) + 1 : at].decode()
        earlier = before.rstrip(" \t").removesuffix("\n").removesuffix("\r")
        return before[len(earlier) :] if before.isspace() else ""

    def retagged(self, changes: Changes) -> Splice:
        """The splice that changes the element's attributes."""
        return Splice(self.start, self.content_start, with_attributes(self.start_tag, changes))

    def refilled(self, content: str, changes: Changes) -> Splice:
        """The splice that gives the element other content."""
        start_tag, end = with_attributes(self.start_tag, changes), self.end
        if start_tag.endswith("/>"):
            tags = f"{start_tag[:-2].rstrip()}>", f"</{name_in(start_tag)}>"
        else:
            tags = start_tag, self.window.text(self.content_end, end)
        return Splice(self.start, end, content.join(tags))


def name_in(tag: str) -> str:
    """The element's name as a start tag writes it."""
    name = TAG_NAME.match(tag)
    assert name
    return name[1]


def with_attributes(tag: str, changes: Changes) -> str:
    """A start tag with changed attributes. Their order and quotes stay, and new ones come last."""
    return _with_attributes(tag, *changes.items()) if changes else tag


@lru_cache(256)  # most targets of a file have the same tag
def _with_attributes(tag: str, *changes: tuple[str, str | None]) -> str:
    new = dict(changes)

    def changed(attribute: re.Match[str]) -> str:
        if attribute[2] not in new:
            return attribute[0]
        value, quote = new.pop(attribute[2]), attribute[3][0]
        return "" if value is None else f"{attribute[1]}{quote}{escape(value)}{quote}"

    tag = ATTRIBUTE.sub(changed, tag)
    end = len(tag[:-1].removesuffix("/").rstrip())
    added = (f' {name}="{escape(value)}"' for name, value in new.items() if value is not None)
    return "".join([tag[:end], *added, tag[end:]])
