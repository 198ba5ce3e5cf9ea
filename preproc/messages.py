"""Notes and warnings on stderr, with control codes escaped. `-q` silences the notes."""

import re
import sys

# Characters that command a terminal, reorder or break a line, or stand for undecodable bytes.
CONTROL_CODES = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
LONGEST_MESSAGE = 2000

# Whether notes and progress are silenced. Warnings are always shown.
quiet = False


def set_quiet(value: bool) -> None:
    global quiet
    quiet = value


def note(message: str) -> None:
    if not quiet:
        say(f"preproc: {one_line(message)}")


def warn(message: str) -> None:
    say(f"preproc: warning: {one_line(message)}")


def say(text: str) -> None:
    """Print to stderr without a prefix, also under -q."""
    # With stderr closed, print() would fall back to stdout, which may hold data.
    if sys.stderr is not None:
        print(printable_lines(text), file=sys.stderr, flush=True)


def plural(count: int, noun: str) -> str:
    """A count with its regular noun: "1 line", or "2 lines"."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def printable(text: str) -> str:
    """Escape control codes and line ends, so that untrusted text cannot command a terminal."""
    return re.sub(CONTROL_CODES, _escaped, text)


def one_line(message: str) -> str:
    """Make a message `printable`, and shorten it and any absurdly long number or word in it."""
    if len(message) > LONGEST_MESSAGE:
        message = f"{message[: LONGEST_MESSAGE // 2]}…{message[1 - LONGEST_MESSAGE // 2 :]}"
    message = re.sub(r"(\d{20})\d{60,}(?:…\d+)?", r"\1…", message)
    return printable(re.sub(r"(\S{120})\S{60,}(\S{120})", r"\1…\2", message))


def printable_lines(text: str) -> str:
    """As `printable`, but line ends and tabs stay."""
    return re.sub(rf"(?![\n\t]){CONTROL_CODES}", _escaped, text)


def _escaped(code: re.Match[str]) -> str:
    return ascii(code[0])[1:-1]
