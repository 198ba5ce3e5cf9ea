"""Hiding the matches of patterns from a function of lines."""

import re
from collections.abc import Callable, Iterator
from operator import add

from preproc.text.lines import join_lines, split_lines
from preproc.text.moses.dialects import ESCAPES
from preproc.text.moses.protection import SHORTCUTS

# What the function sees of a match: a rare ideograph, so a printable letter without case, which
# no rule of Moses touches. Matches are put back in their order.
PLACEHOLDER = "\U0002a6d6"
CHARACTERS = {entity.encode(): character.encode() for character, entity in ESCAPES.items()}
ENTITY = "|".join(ESCAPES.values())


class Shield:
    def __init__(
        self,
        transform: Callable[[bytes, int], bytes],
        patterns: tuple[str, ...],
        glossaries: tuple[str, ...],
        escaped: bool,
    ) -> None:
        self._transform = transform
        self._escaped = escaped
        self._searches = [_Search(pattern, re.IGNORECASE) for pattern in patterns]
        self._searches += [_Search(pattern, re.NOFLAG) for pattern in glossaries]

    def __call__(self, text: bytes, first_line: int) -> bytes:
        plain = text
        if self._escaped:
            plain = re.sub(ENTITY.encode(), lambda entity: CHARACTERS[entity[0]], text)
        lines = split_lines(plain)
        found: dict[int, list[tuple[int, int]]] = {}
        for search in self._searches:
            for index, span in search.spans(plain, lines):
                found.setdefault(index, []).append(span)
        if not found:
            return self._transform(text, first_line)

        if plain != text:
            lines = split_lines(text)
        cut = {index: self._pieces(lines[index], spans) for index, spans in found.items()}
        for index, pieces in cut.items():
            lines[index] = PLACEHOLDER.join(pieces[::2])
        lines = split_lines(self._transform(join_lines(lines), first_line))
        for index, pieces in cut.items():
            around = lines[index].split(PLACEHOLDER)
            if len(around) != len(pieces[::2]):
                # A placeholder was dropped or copied, so each stretch goes through by itself.
                around = split_lines(self._transform(join_lines(pieces[::2]), first_line + index))
            lines[index] = "".join(map(add, around, [*pieces[1::2], ""]))
        return join_lines(lines)

    def _pieces(self, line: str, spans: list[tuple[int, int]]) -> list[str]:
        if self._escaped and "&" in line:
            places = [*(each.start() for each in re.finditer(f"{ENTITY}|.", line)), len(line)]
            spans = [(places[start], places[end]) for start, end in spans]
        if PLACEHOLDER in line:
            spans += [each.span() for each in re.finditer(PLACEHOLDER, line)]
        return _cut(line, spans)


class _Search:
    def __init__(self, pattern: str, flags: re.RegexFlag) -> None:
        self._shortcut = SHORTCUTS.get(pattern)
        if self._shortcut:
            pattern += f"|(?P<hopeless>{self._shortcut.hopeless})"
        self._pattern = re.compile(pattern, flags)

    def spans(self, text: bytes, lines: list[str]) -> Iterator[tuple[int, tuple[int, int]]]:
        """Each match, with the index of its line."""
        for index in self._suspects(text, lines):
            for match in self._pattern.finditer(lines[index]):
                if match[0] and not (self._shortcut and match["hopeless"]):
                    yield index, match.span()

    def _suspects(self, text: bytes, lines: list[str]) -> list[int]:
        if not self._shortcut:
            return [index for index, hit in enumerate(map(self._pattern.search, lines)) if hit]
        lowered = text.lower()
        signs = [sign for sign in self._shortcut.signs if sign in lowered]
        rows = lowered.split(b"\n") if signs else []
        return list({index for sign in signs for index, row in enumerate(rows) if sign in row})


def _cut(line: str, spans: list[tuple[int, int]]) -> list[str]:
    """Open and protected text in turn. Matches that overlap are protected as one."""
    edges = [0]
    for start, end in sorted(spans):
        if start < edges[-1]:
            edges[-1] = max(edges[-1], end)
        else:
            edges += start, end
    return [line[start:end] for start, end in zip(edges, [*edges[1:], len(line)], strict=True)]
