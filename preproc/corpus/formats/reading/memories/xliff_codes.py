"""The inline codes of XLIFF, whose content may be stored apart from the text."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from preproc.corpus.formats.interface import ReadRequest
from preproc.corpus.formats.reading.markup import LINES_IN_UNIT
from preproc.corpus.formats.reading.memories.codes import LONGEST_CACHED, UNNAMED, text_of_code
from preproc.corpus.formats.reading.memories.segments import Code, Role, Segment, plain
from preproc.corpus.formats.reading.units import too_long
from preproc.errors import PreprocError

# The most tags that a Trados file may define, and the most locked texts that may wait for use.
MOST_STORED = 1_000_000
# How the id starts of a unit in which Trados keeps a locked part of a sentence.
LOCKED = "lockTU_"
ANGULAR_FILES = "ng2.template", "ng.template"
ANGULAR_VARIABLE = re.compile(r"(?:INTERPOLATION|PH|ICU)(?:_\d+)?")
ANGULAR_TAGS = "START_", "CLOSE_", "TAG_", "LINE_BREAK", "HORIZONTAL_RULE"


class XliffCodes:
    """What a file and its open unit have stored, and the codes that refer to it."""

    def __init__(self, request: ReadRequest, error: Callable[[str], PreprocError]) -> None:
        self._request, self._error = request, error
        self._is_angular = False
        # Trados's tags in the file's header, by their ids and roles.
        self._definitions: dict[tuple[str, Role], Code] = {}
        # Trados's locked texts, by the ids of their units.
        self._locked: dict[str, str] = {}
        # XLIFF 2's <originalData>, by id.
        self.data: dict[str | None, Segment] = {}
        # The unit's codes so far, by their ids and roles. A target's may have only the id.
        self._seen: dict[tuple[str, Role], Code] = {}
        # How much stored text the unit has referred to.
        self._size = 0

    def start_file(self, attributes: dict[str, str]) -> None:
        self._is_angular = attributes.get("original") in ANGULAR_FILES
        self._definitions, self._locked = {}, {}

    def start_unit(self) -> None:
        self._seen, self._size = {}, 0

    def define(self, id: str, role: Role, attributes: dict[str, str], content: str) -> None:
        """Store a tag of Trados's header. Formatting is needed only to match its tags."""
        contents = content, attributes.get("equiv-text", "")
        text = _first_text(contents, attributes.get("name", ""), is_paired=role != "single")
        if text is not None or self._request.inline == "keep":
            self._definitions[id, role] = Code(text, content=str(hash(content)))
            self._check_count(len(self._definitions))

    def lock(self, id: str, text: Segment) -> None:
        self._locked[id] = plain(self.with_locked_text(text)).replace(UNNAMED, "")
        self._check_count(len(self._locked))

    def has_locked(self, id: str) -> bool:
        return id in self._locked

    def unlock(self, ids: Iterable[str]) -> None:
        """Forget the locked texts of a unit that is done."""
        for id in ids:
            self._locked.pop(id, None)

    def with_locked_text(self, segment: Segment) -> Segment:
        return [
            Code(self._counted(self._locked[piece.content]))
            if isinstance(piece, Code) and piece.content in self._locked
            else piece
            for piece in segment
        ]

    def code(self, tag: str, attributes: dict[str, str], content: str, role: Role) -> Code:
        """The code that an element stands for, wherever its content is."""
        id = attributes.get("id", "")
        if self._definitions and (stored := self._definitions.get((id, role))):
            return Code(self._counted(stored.text), role, id, id, stored.content)
        if self.data and not content:
            # Some tools give a <ph> the id of its data, and no reference.
            name = attributes.get(f"dataRef{_suffix(tag, role)}", id if tag == "ph" else None)
            content = self._counted(plain(self.data.get(name, ()))) or ""
        find = _code if len(content) > LONGEST_CACHED else _cached_code
        code, has_content = find(tag, role, content, self._is_angular, *attributes.items())
        if has_content:
            self._seen[code.id, role] = code
        elif code.id and code.text in (None, UNNAMED) and (seen := self._seen.get((code.id, role))):
            return seen._replace(text=self._counted(seen.text), pair_id=code.pair_id)
        return code

    def is_stored(self, id: str) -> bool:
        """Whether Trados's header says what the span with this id stands for."""
        return (id, "start") in self._definitions or (id, "end") in self._definitions

    def _counted(self, text: str | None) -> str | None:
        """Refuse a unit that grows too long by referring to a stored text again and again."""
        self._size += len(text or "")
        if self._size > LINES_IN_UNIT * (limit := self._request.reading.max_line_bytes):
            raise self._error(too_long(limit))
        return text

    def _check_count(self, count: int) -> None:
        if count > MOST_STORED:
            raise self._error(f"more than {MOST_STORED:,} tags are defined; split the file")


def _code(
    tag: str, role: Role, content: str, is_angular: bool, *attributes: tuple[str, str]
) -> tuple[Code, bool]:
    """The code by the element alone, and whether the element says what the code stands for."""
    get, suffix = dict(attributes).get, _suffix(tag, role)
    id = get("id") or get("startRef", "")
    pair_id = get("rid") or get("startRef", id)
    type = get("subType") or get("ctype") or get("type", "")
    equivalent = get(f"equiv{suffix}", "")
    contents = [content, get(f"disp{suffix}", ""), get("equiv-text", "")]
    # Angular names a code by its id in XLIFF 1.2, and by its equivalent in XLIFF 2.
    name = equivalent or id
    if type or not _is_angulars_variable(name, is_angular=is_angular):
        id, contents = get("copyOf", id), [*contents, equivalent]
    else:
        # An ICU message has a unit of its own. Here it is in the source's language on both sides.
        id, type, contents = name, "variable", [] if name.startswith("ICU") else contents
    is_paired = role != "single" or tag == "it" or name.startswith(("START_", "CLOSE_"))
    text = _first_text(contents, type, is_paired=is_paired)
    content = next(filter(None, contents), "")
    return Code(text, role, pair_id, id, type + content), bool(content)


_cached_code = lru_cache(4096)(_code)


def is_variable(tag: str, attributes: dict[str, str], content: str) -> bool:
    """Whether a code that stands alone is filled in with a word, as `%s` is and `<br>` is not."""
    code, _ = _code(tag, "single", content, False, *attributes.items())
    is_locked = attributes.get("xid", "").startswith(LOCKED)
    return is_locked or code.text == UNNAMED or bool(re.search(r"[\w%{]", code.text or ""))


def _is_angulars_variable(name: str, *, is_angular: bool) -> bool:
    """In a file that says it is Angular's, a variable may have any name but a tag's."""
    if is_angular:
        return not name.startswith(ANGULAR_TAGS)
    return ANGULAR_VARIABLE.fullmatch(name) is not None


def _suffix(tag: str, role: Role) -> str:
    """A <pc> has its attributes twice, as in `dispStart` and `dispEnd`."""
    return role.title() if tag == "pc" else ""


def _first_text(contents: Iterable[str], type: str, *, is_paired: bool) -> str | None:
    """The text of a code by the first of its contents that has any, or else by its type."""
    for content in filter(None, contents):
        if (text := text_of_code(content, type, is_paired=is_paired)) not in (None, UNNAMED):
            return text
    return text_of_code("", type, is_paired=is_paired)
