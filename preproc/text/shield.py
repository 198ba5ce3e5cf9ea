"""Hiding the matches of patterns from a function of lines.

A match crosses the function as one rare ideograph: a printable letter without case, which no
rule of Moses touches. Each has its own, so it comes back even if the function moves it.
"""

import re
from collections.abc import Callable, Iterator

from preproc.text.lines import join_lines, split_lines
from preproc.text.moses.protection import SHORTCUTS

STAND_INS = range(0x20000, 0x2A6D7)


class Shield:
    def __init__(
        self,
        transform: Callable[[bytes, int], bytes],
        patterns: tuple[str, ...],
        glossaries: tuple[str, ...],
    ) -> None:
        self._transform = transform
        self._searches = [_Search(pattern, re.IGNORECASE) for pattern in patterns]
        self._searches += [_Search(pattern, re.NOFLAG) for pattern in glossaries]

    def __call__(self, text: bytes, first_line: int) -> bytes:
        lines = split_lines(text)
        found: dict[int, list[tuple[int, int]]] = {}
        for search in self._searches:
            for index, span in search.spans(text, lines):
                found.setdefault(index, []).append(span)
        if not found:
            return self._transform(text, first_line)

        cut = {index: _cut(lines[index], spans) for index, spans in found.items()}
        hidden = {index: _stand_ins(lines[index], len(cut[index]) // 2) for index in cut}
        for index, pieces in cut.items():
            lines[index] = "".join(map(str.__add__, pieces[::2], [*hidden[index], ""]))
        lines = split_lines(self._transform(join_lines(lines), first_line))
        for index, pieces in cut.items():
            originals = dict(zip(map(ord, hidden[index]), pieces[1::2], strict=False))
            if len(originals) == len(pieces) // 2 and set(hidden[index]) <= set(lines[index]):
                lines[index] = lines[index].translate(originals)
            else:
                lines[index] = self._between(pieces, first_line + index)
        return join_lines(lines)

    def _between(self, pieces: list[str], line: int) -> str:
        """Where a stand-in was lost or none was left, each stretch is transformed by itself."""
        converted = split_lines(self._transform(join_lines(pieces[::2]), line))
        return "".join(map(str.__add__, converted, [*pieces[1::2], ""]))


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


def _stand_ins(line: str, count: int) -> list[str]:
    present = set(line)
    unused = (character for character in map(chr, STAND_INS) if character not in present)
    return [character for _, character in zip(range(count), unused, strict=False)]
