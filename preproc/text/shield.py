"""Hiding the matches of patterns from a function of lines."""

import re
from collections.abc import Callable
from operator import add

from preproc.text.lines import join_lines, split_lines
from preproc.text.moses.dialects import ESCAPES
from preproc.text.moses.protection import linear_pattern, spans_of
from preproc.text.signs import lines_with, signs_of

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
        self._searches = [linear_pattern(pattern, re.IGNORECASE) for pattern in patterns]
        self._searches += [linear_pattern(pattern, re.NOFLAG) for pattern in glossaries]
        self._signs = signs_of(patterns + glossaries)

    def __call__(self, text: bytes, first_line: int) -> bytes:
        plain = text
        if self._escaped:
            plain = re.sub(ENTITY.encode(), lambda entity: CHARACTERS[entity[0]], text)
        if not (suspects := lines_with(plain, self._signs)):
            return self._transform(text, first_line)

        lines, plain_lines = text.split(b"\n"), plain.split(b"\n")
        cut: dict[int, list[str]] = {}
        for index in suspects:
            if spans := spans_of(self._searches, plain_lines[index].decode()):
                cut[index] = self._pieces(lines[index].decode(), spans)
                lines[index] = PLACEHOLDER.join(cut[index][::2]).encode()
        lines = self._transform(b"\n".join(lines), first_line).split(b"\n")
        for index, pieces in cut.items():
            around = lines[index].decode().split(PLACEHOLDER)
            if len(around) != len(pieces[::2]):
                # A placeholder was dropped or copied, so each stretch goes through by itself.
                around = split_lines(self._transform(join_lines(pieces[::2]), first_line + index))
            lines[index] = "".join(map(add, around, [*pieces[1::2], ""])).encode()
        return b"\n".join(lines)

    def _pieces(self, line: str, spans: list[tuple[int, int]]) -> list[str]:
        if self._escaped and "&" in line:
            places = [*(each.start() for each in re.finditer(f"{ENTITY}|.", line)), len(line)]
            spans = [(places[start], places[end]) for start, end in spans]
        if PLACEHOLDER in line:
            spans += [each.span() for each in re.finditer(PLACEHOLDER, line)]
        return _cut(line, spans)


def _cut(line: str, spans: list[tuple[int, int]]) -> list[str]:
    """Open and protected text in turn. Matches that overlap are protected as one."""
    edges = [0]
    for start, end in sorted(spans):
        if start < edges[-1]:
            edges[-1] = max(edges[-1], end)
        else:
            edges += start, end
    return [line[start:end] for start, end in zip(edges, [*edges[1:], len(line)], strict=True)]
