"""The tokenizer's options."""

from dataclasses import dataclass

from preproc.native import classes
from preproc.text.lines import split_lines
from preproc.text.moses.dialects import DEFAULT_DIALECT, Dialect


@dataclass(frozen=True)
class TokenizerOptions:
    language: str = "en"
    dialect: Dialect = DEFAULT_DIALECT
    split_hyphens: bool = False
    escape: bool = True
    # Regular expressions whose matches are kept whole.
    protected: tuple[str, ...] = ()
    # The lines of a nonbreaking-prefix file, in place of the language's list.
    prefixes: tuple[str, ...] | None = None
    # Like `protected`, but case-sensitive, and a match does not protect its copies in the line.
    terms: tuple[str, ...] = ()

    def prefix_lines(self) -> tuple[str, ...]:
        return classes.prefix_lines(self.language) if self.prefixes is None else self.prefixes


def parse_prefix_file(text: bytes) -> tuple[str, ...]:
    lines = (line.strip() for line in split_lines(text))
    return tuple(line for line in lines if line and not line.startswith("#"))
