"""Notes and warnings on stderr. Inside `safe_printing` they never break a progress bar."""

import sys

_quiet = False


def set_quiet(quiet: bool) -> None:
    """Silence notes and progress. Warnings are always shown."""
    global _quiet
    _quiet = quiet


def is_quiet() -> bool:
    return _quiet


def note(message: str) -> None:
    if not _quiet:
        say(f"preproc: {message}")


def warn(message: str) -> None:
    say(f"preproc: warning: {message}")


def say(line: str) -> None:
    # With stderr closed, print() would fall back to stdout, which may hold data.
    if sys.stderr is not None:
        print(line, file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """Someone else's text as part of one line, which a terminal takes for no command."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
