"""The option `-p`, which `tokenize` and `detokenize` share."""

from collections.abc import Sequence

import click

from preproc.files.reading.reader import parse_file

patterns_option = click.option(
    "-p",
    "--protected-patterns",
    multiple=True,
    metavar="FILE|LIST",
    help="Keep whole what these regular expressions match: a file of them, or the list :basic:, "
    ":web:, :placeholders: or :tags:. May be repeated.",
)


def read_patterns(sources: Sequence[str]) -> tuple[str, ...]:
    """The patterns of these files and built-in lists."""
    if not sources:
        return ()
    from preproc.portable.matching.patterns import BUILT_IN
    from preproc.text.protection.patterns import parse_patterns

    lists = (BUILT_IN.get(source) or parse_file(source, parse_patterns) for source in sources)
    return tuple(pattern for listed in lists for pattern in listed)
