"""Blocks of lines as strings. Only LF ends a line: `str.splitlines` would shift a corpus."""

from collections.abc import Callable, Iterable


def split_lines(text: bytes) -> list[str]:
    return text.decode().split("\n")[:-1]


def join_lines(lines: Iterable[str]) -> bytes:
    return "\n".join([*lines, ""]).encode()


def each_line(convert: Callable[[str], str]) -> Callable[[bytes], bytes]:
    """Lift a function of one line, without its LF, to a function of a block."""
    return lambda text: join_lines(map(convert, split_lines(text)))
