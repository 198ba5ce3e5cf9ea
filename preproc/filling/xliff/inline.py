"""A source with its inline codes: as a model reads it, and as its translation is written.

    The file has        Delete <ph id="1">%s</ph> from <g id="2">Drafts</g>?
    The model reads     Delete {x1} from <g1>Drafts</g1>?
    It writes           {x1} aus <g1>Entwürfe</g1> löschen?
    The target is       <ph id="1">%s</ph> aus <g id="2">Entwürfe</g> löschen?

A variable is a placeholder, as it is in training. Any other code that stands alone is <x2/>.
The `content` of each `Code` here is its markup in the file.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import count

from preproc.corpus.formats.reading.markup import ESCAPE, FORBIDDEN
from preproc.corpus.formats.reading.memories.codes import UNNAMED, unwrapped
from preproc.corpus.formats.reading.memories.dialects import PHRASE, phrase_code
from preproc.corpus.formats.reading.memories.inline import CODES, is_deletion
from preproc.corpus.formats.reading.memories.segments import (
    SEPARATORS,
    Code,
    Role,
    needs_space,
    with_codes,
    with_numbered_tags,
)
from preproc.corpus.formats.reading.memories.xliff_codes import is_variable
from preproc.filling.accelerators import Accelerators
from preproc.filling.interface import Translate
from preproc.filling.strings import HIDDEN, translate_strings
from preproc.filling.xliff.elements import Element
from preproc.portable.matching.patterns import BUILT_IN

NUMBERED_TAG = re.compile("({}|{})".format(*BUILT_IN[":tags:"], HIDDEN.pattern))
# Text that passes the model as a code: what looks like a numbered tag, and what XML forbids.
LITERAL = re.compile(rf"{NUMBERED_TAG.pattern}|(?:{ESCAPE}\w++;)++")
# A line break with indentation, or a run of spaces, is one space unless `xml:space` says otherwise.
WRAP = re.compile(r"(?<=\S)(?:[ \t]*+\n[ \t]++|(?<=[\w,]) {2,}+)(?=\S)")
# A code that stands alone in XLIFF may be half of a pair: by Angular's name, or by its content.
ANGULAR_HALF = re.compile(r"(?:START|(?P<end>CLOSE))_(?P<name>\w+?)(?:_\d+)?")
HTML_HALF = re.compile(r"<(?P<end>/)?(?P<name>[\w:.-]++)(?:\s[^<>]*+)?(?<!/)>")
# The annotations of XLIFF 2 pass the model as codes do.
ROLES: dict[str, Role] = {**CODES, "sm": "start", "em": "end"}
CLOSERS = "」』）”’"


@dataclass
class UnitContext:
    """What the texts of one unit share."""

    line_end: str
    # Whether the file's encoding has every character, which a CDATA section needs.
    is_unicode: bool
    # The prefix of Phrase's attributes, in a file of Phrase.
    phrase: str | None
    # XLIFF 2's <originalData>, by id.
    data: dict[str | None, str] = field(default_factory=dict)
    # The ids of the open <sm translate="no">, which may end in a later segment.
    protecting: set[str] = field(default_factory=set)

    def apart(self) -> "UnitContext":
        """A context for a text that is read out of the sources' order."""
        return UnitContext(self.line_end, self.is_unicode, self.phrase)


class InlineText:
    """The content of a <source>, a <target> or one of their sentences."""

    def __init__(self, element: Element, context: UnitContext) -> None:
        self.element, self._context = element, context
        pieces: Sequence[str | Code] = [*self._pieces(element)]
        if context.phrase:
            pieces = with_codes(pieces, PHRASE, _phrase_code)
        text = _text_of(pieces)
        if ("<" in text or "{" in text or ESCAPE in text) and LITERAL.search(text):
            pieces = with_codes(pieces, LITERAL, _literal_code)
            text = _text_of(pieces)
        self._content = pieces
        # Without its codes and its outer spaces.
        self.text = text.strip()

    def for_model(self, *, keeps_spaces: bool) -> tuple[str, dict[str, str]]:
        """The text with numbered tags, and each tag's markup, in the source's order."""
        pieces, markup = self._content, {}
        if Code in map(type, pieces):
            names = (f"{{x{number}}}" for number in count(1))
            tagged = [
                next(names) if isinstance(piece, Code) else piece
                for piece in with_numbered_tags([pieces])[0]
            ]
            pairs = zip(tagged, pieces, strict=True)
            markup = {str(tag): code.content for tag, code in pairs if isinstance(code, Code)}
            pieces = tagged
        text = "".join(map(str, pieces))
        is_wrapped = not keeps_spaces and ("\n" in text or "  " in text)
        return WRAP.sub(" ", text) if is_wrapped else text, markup

    def allows(self, tags: list[str], source_tags: list[str]) -> bool:
        """Whether a translation may have these tags in this order."""
        if tags == source_tags:
            return True
        is_fixed = any(
            code.attributes.get("canReorder") in ("no", "firstNo")
            for code in self.element.descendants()
        )
        return not is_fixed and sorted(tags) == sorted(source_tags) and _is_nested(tags)

    def written(self, translation: str, markup: dict[str, str]) -> str:
        """A translation as XML, in the manner of the source."""
        context = self._context
        if not markup and context.is_unicode and self.element.is_cdata:
            text = _allowed(translation).replace("]]>", "]]]]><![CDATA[>")
            return f"<![CDATA[{text}]]>".replace("\n", context.line_end)
        parts = NUMBERED_TAG.split(translation)
        parts[::2] = [self._as_xml(_allowed(text)) for text in parts[::2]]
        parts[1::2] = [markup[tag] for tag in parts[1::2]]
        return "".join(parts)

    def _as_xml(self, text: str) -> str:
        text = escape(text, quote=False).replace("\r", "&#13;")
        return text.replace("\n", self._context.line_end)

    def _pieces(self, parent: Element) -> Iterator[str | Code]:
        protecting = self._context.protecting
        for child in parent.children:
            if isinstance(child, str):
                yield Code(None, content=self._as_xml(child)) if protecting else child
            elif child.name == "mrk" and is_deletion(child.attributes):
                continue
            elif child.name in CODES or not child.children or _is_protected(child):
                if child.name == "sm" and _is_protected(child):
                    protecting.add(child.attributes.get("id", ""))
                elif child.name == "em":
                    protecting.discard(child.attributes.get("startRef", ""))
                yield self._code(child)
            else:
                yield Code(None, "start", f"<{child.start}", content=child.start_tag)
                yield from self._pieces(child)
                yield Code(None, "end", f"<{child.start}", content=child.end_tag)

    def _code(self, code: Element) -> Code:
        """An element with no text to translate: half of a pair, a variable or other formatting."""
        get, markup = code.attributes.get, code.markup
        if (role := ROLES.get(code.name, "single")) != "single":
            pair_id = get("rid") or get("startRef") or get("id") or get("i", "")
            return Code(None, role, pair_id, content=markup)
        content = code.text or self._context.data.get(get("dataRef")) or get("equiv-text", "")
        half = ANGULAR_HALF.fullmatch(get("equiv") or get("id", ""))
        if half := half or (HTML_HALF.fullmatch(unwrapped(content)) if content else None):
            return Code(None, "end" if half["end"] else "start", half["name"], content=markup)
        is_word = _is_protected(code) or is_variable(code.name, code.attributes, content)
        return Code(UNNAMED if is_word else None, content=markup)


@dataclass
class Gap:
    """A source that is to be translated."""

    source: InlineText
    keeps_spaces: bool
    # Whether another sentence follows it with no space between.
    is_followed: bool = False
    # The translation as XML, once there is one.
    content: str = ""


def translate_gaps(gaps: Sequence[Gap], translate: Translate) -> None:
    """Set each gap's `content`. If the model's tags are wrong, it gets the words between them."""
    shown = [gap.source.for_model(keeps_spaces=gap.keeps_spaces) for gap in gaps]
    accelerators = Accelerators([text for text, _ in shown])
    translations = translate_strings([(text, ()) for text, _ in shown], translate, accelerators)
    faulty = {
        at: NUMBERED_TAG.split(text)
        for at, (text, markup) in enumerate(shown)
        if not gaps[at].source.allows(NUMBERED_TAG.findall(translations[at]), [*markup])
    }
    runs = [(run, ()) for parts in faulty.values() for run in parts[::2]]
    translated_runs = iter(translate_strings(runs, translate, accelerators) if runs else ())
    for at, parts in faulty.items():
        parts[::2] = [_without_tags(next(translated_runs)) for _ in parts[::2]]
        translations[at] = "".join(parts)
    for gap, (text, markup), translation in zip(gaps, shown, translations, strict=True):
        space = " " if gap.is_followed and _lacks_space(text, translation) else ""
        gap.content = gap.source.written(translation + space, markup)


def _text_of(pieces: Sequence[str | Code]) -> str:
    return "".join([piece for piece in pieces if isinstance(piece, str)])


def _allowed(text: str) -> str:
    """The text without the characters that XML forbids."""
    return text if text.isprintable() else FORBIDDEN.sub("", text)


def _without_tags(text: str) -> str:
    while NUMBERED_TAG.search(text):
        text = NUMBERED_TAG.sub("", text)
    return text


def _lacks_space(source: str, translation: str) -> bool:
    """Whether the next sentence needs a space, which a Chinese or Japanese source did without."""
    before, after = (_without_tags(text).rstrip(CLOSERS)[-1:] for text in (source, translation))
    return bool(before) and before in SEPARATORS and needs_space(after, "a")


def _is_protected(element: Element) -> bool:
    get = element.attributes.get
    return get("translate") == "no" or get("mtype") == "protected"


def _is_nested(tags: list[str]) -> bool:
    opened = []
    for tag in tags:
        if tag.startswith("<g"):
            opened.append(f"</{tag[1:]}")
        elif tag.startswith("</") and (not opened or opened.pop() != tag):
            return False
    return True


def _phrase_code(match: re.Match[str]) -> Code:
    return phrase_code(match)._replace(text=None, content=escape(match[0]))


def _literal_code(match: re.Match[str]) -> Code:
    return Code(None, content=escape(match[0]))
