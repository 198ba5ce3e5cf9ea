"""Blocks of lines as strings. Only LF ends a line: `str.splitlines` would shift a corpus."""

from collections.abc import Callable, Iterable

from preproc.errors import PreprocError


def split_lines(text: bytes) -> list[str]:
    return text.decode().split("\n")[:-1]


def join_lines(lines: Iterable[str]) -> bytes:
    try:
        return "\n".join([*lines, ""]).encode()
    except UnicodeEncodeError:
        raise PreprocError("a line holds a lone surrogate; decode the text strictly") from None


def each_line(convert: Callable[[str], str]) -> Callable[..., bytes]:
    """The transform that applies a function to each line, without its LF."""
    return lambda text, first_line=0: join_lines(map(convert, split_lines(text)))
