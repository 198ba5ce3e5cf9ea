"""Hiding protected matches from a transform, and putting them back."""

import re
from collections.abc import Callable
from operator import add
from typing import Any

from preproc.errors import LineError
from preproc.portable.matching.patterns import find_matches, linear_pattern
from preproc.text.entities import ESCAPES
from preproc.text.lines import join_lines, split_lines
from preproc.text.protection.patterns import PLACEHOLDER
from preproc.text.protection.prefilter import lines_with, required_literals
from preproc.text.transform import Transform

CHARACTERS = {entity.encode(): character.encode() for character, entity in ESCAPES.items()}
ENTITY = "|".join(ESCAPES.values())


class Shield:
    """A transform that leaves protected text as it is, by showing `transform` a placeholder for it.

    `patterns` ignore case, as the tokenizer's do. `glossaries` match case, as those of BPE do.
    `respell(match, after)` may rewrite a match for the output, in which `after` will follow it.
    A line's `pieces` are its plain and its protected stretches in turn, starting with a plain one.
    """

    def __init__(
        self,
        transform: Transform,
        patterns: tuple[str, ...],
        glossaries: tuple[str, ...] = (),
        escaped: bool = False,  # the text has the tokenizer's entities, and the patterns do not
        respell: Callable[[str, str], str] | None = None,
        letter: str = PLACEHOLDER,  # what the transform sees in place of a match
    ) -> None:
        self._letter = letter
        self._transform = transform
        self._respell = respell
        self._escaped = escaped
        self._searches = [linear_pattern(pattern, re.IGNORECASE) for pattern in patterns]
        self._searches += [linear_pattern(pattern, re.NOFLAG) for pattern in glossaries]
        self._literals = required_literals(patterns + glossaries)

    def __call__(self, text: bytes, first_line: int) -> bytes:
        plain = text
        if self._escaped:
            # Entities are rare, so this one pass is faster than `unescape`, which has one for each.
            plain = re.sub(ENTITY.encode(), lambda entity: CHARACTERS[entity[0]], text)
        if not (suspects := lines_with(plain, self._literals)):
            return self._transform(text, first_line)

        lines, plain_lines = text.split(b"\n"), plain.split(b"\n")
        cut: dict[int, list[str]] = {}
        for index in suspects:
            if ranges := find_matches(self._searches, plain_lines[index].decode()):
                cut[index] = self._pieces(lines[index].decode(), ranges)
                lines[index] = self._hide(cut[index], index).encode()
        lines = self._transform(b"\n".join(lines), first_line).split(b"\n")
        for index, pieces in cut.items():
            lines[index] = self._restore(lines[index].decode(), pieces, index, first_line).encode()
        return b"\n".join(lines)

    def _hide(self, pieces: list[str], index: int) -> str:
        return self._letter.join(pieces[::2])

    def _restore(self, line: str, pieces: list[str], index: int, first_line: int) -> str:
        around = line.split(self._letter)
        if len(around) != len(pieces[::2]):
            # A placeholder was dropped or copied, so each stretch goes through by itself.
            try:
                stretches = self._transform(join_lines(pieces[::2]), first_line + index)
            except LineError as error:
                raise LineError(index, error.problem) from None
            around = split_lines(stretches)
        matches = map(self._respell, pieces[1::2], around[1:]) if self._respell else pieces[1::2]
        return "".join(map(add, around, [*matches, ""]))

    def _pieces(self, line: str, ranges: list[tuple[int, int]]) -> list[str]:
        """Cut the line at `ranges`, which are the offsets of matches in its unescaped text."""
        if self._escaped and "&" in line:
            places = [
                *(character.start() for character in re.finditer(f"{ENTITY}|.", line)),
                len(line),
            ]
            ranges = [(places[start], places[end]) for start, end in ranges]
        if self._letter in line:  # protected too, so that it is not taken for a match later
            ranges += [letter.span() for letter in re.finditer(self._letter, line)]
        edges = [0]
        for start, end in sorted(ranges):
            if start < edges[-1]:  # overlapping matches become one
                edges[-1] = max(edges[-1], end)
            else:
                edges += start, end
        return [line[start:end] for start, end in zip(edges, [*edges[1:], len(line)], strict=True)]


class UserCodeShield(Shield):
    """A shield for a user's code, which may move or repeat words: each match has its own letter."""

    def __init__(self, step: str, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._step = step

    def _hide(self, pieces: list[str], index: int) -> str:
        letters = _placeholders(pieces, index)
        return "".join(map(add, pieces[::2], [*map(letters.__getitem__, pieces[1::2]), ""]))

    def _restore(self, line: str, pieces: list[str], index: int, first_line: int) -> str:
        letters, present = _placeholders(pieces, index), set(line)
        for match, letter in letters.items():
            if letter not in present:
                raise LineError(
                    index,
                    f"the step {self._step} dropped the letter U+{ord(letter):X}, which stood for "
                    f"the protected {match[:60]!r}; make it keep the letters from U+20000 on",
                )
        return line.translate({ord(letter): match for match, letter in letters.items()})


def _placeholders(pieces: list[str], index: int) -> dict[str, str]:
    """A placeholder for each match among the pieces: a rare ideograph that the line lacks."""
    taken, matches = set("".join(pieces[::2])), dict.fromkeys(pieces[1::2])
    free = (chr(code) for code in range(ord(PLACEHOLDER), 0x1FFFF, -1) if chr(code) not in taken)
    letters = dict(zip(matches, free, strict=False))
    if len(letters) < len(matches):
        raise LineError(index, f"more than {len(letters):,} different protected matches; split it")
    return letters
