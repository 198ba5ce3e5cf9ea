"""Failures that the user can act on. The command line prints them as one line."""

import importlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType

from preproc.messages import one_line


class PreprocError(Exception):
    """A failure whose message says what is wrong, where, and what to do about it."""

    def __str__(self) -> str:
        """One line without control codes, as the message may quote a corpus or a stored file."""
        return one_line(super().__str__())


class ArgumentError(PreprocError, TypeError, ValueError):
    """A wrong argument to the Python API. `except TypeError` and `ValueError` catch it too."""


class MissingExtra(PreprocError):
    """An optional dependency is not installed."""


class DamagedInput(PreprocError):
    """Bytes that cannot be unpacked or decoded. The reader adds the file and the line."""


class DamagedFile(PreprocError):
    """A file that preproc stored, and that is not as preproc writes it."""

    def __init__(self, path: object, problem: object) -> None:
        super().__init__(path, str(problem))

    def __str__(self) -> str:
        return one_line("{} is damaged ({})".format(*self.args))


class LineError(PreprocError):
    """A fault in one line of a block.

    Code that sees only a block gives the line's index in it, from 0, and the side of a pair.
    Whoever knows where the block came from calls `located`.
    """

    def __init__(self, index: int, problem: str, side: int = 0) -> None:
        super().__init__(index, problem, side)
        self.index = index
        self.problem = problem
        self.side = side

    def __str__(self) -> str:
        return one_line(f"line {self.index + 1}: {self.problem}")

    def after(self, lines: int) -> "LineError":
        """The same error, with its index counted from a start that is `lines` earlier."""
        return LineError(self.index + lines, self.problem, self.side)

    def located(self, name: str, lines_before: int = 0) -> PreprocError:
        """The error for the user: "NAME, line N: problem"."""
        return PreprocError(f"{name}, {self.after(lines_before)}")


@contextmanager
def within(place: str) -> Iterator[None]:
    """Put the place, such as a recipe's key, before the message of an error in the block."""
    try:
        yield
    except PreprocError as error:
        raise PreprocError(f"{place}: {error}") from None


def nearest(name: str, valid: Iterable[str]) -> str:
    """Advice for a name that is not valid: "did you mean …?", or else "choose from …"."""
    import difflib

    choices = list(valid)
    if near := difflib.get_close_matches(name[:200].lower(), choices, 1):
        return f"did you mean {near[0]!r}?"
    return f"choose from {', '.join(choices)}"


def check_known(names: Iterable[str], valid: Sequence[str], noun: str) -> None:
    """Refuse a name that is not `valid`, as an "unknown NOUN"."""
    for name in names:
        if name not in valid:
            raise PreprocError(f"unknown {noun} {name!r}; {nearest(name, valid)}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"{error.name or module} is not installed; "
            f"in preproc's source folder, run: pip install '.[{extra}]'"
        ) from None
