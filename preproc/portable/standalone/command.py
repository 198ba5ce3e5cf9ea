"""The command line of an export's translate.py."""

import argparse
import os
import re
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from . import InputError
from .model import StandaloneModel
from .reading import read_blocks

# How much of the input may show that it is a structured file.
SIGNATURE_BYTES = 1 << 16


def main(model: StandaloneModel, summary: str) -> None:
    """Translate stdin to stdout."""
    parser = _parser(model, summary)
    options = vars(parser.parse_args())
    is_text = options.pop("format") == "text"
    warnings.formatwarning = lambda message, *_, **__: f"{parser.prog}: warning: {message}\n"
    try:
        _read_files(model, options)
        model.translate([], **options)  # refuse wrong options without waiting for a line
        warnings.filterwarnings("ignore", "--from")  # which that call has warned of
        with open(0, "rb", closefd=False) as stdin:
            blocks = read_blocks(stdin, "stdin")
            for lines in blocks if is_text else _without_structure(model, blocks):
                translations = model.translate(lines, **options)
                sys.stdout.buffer.write("\n".join([*translations, ""]).encode(errors="replace"))
                sys.stdout.buffer.flush()
    except (InputError, OSError) as error:
        parser.exit(1, f"{parser.prog}: error: {error}\n")
    except MemoryError:
        parser.exit(1, f"{parser.prog}: error: out of memory; use a smaller beam\n")


def _parser(model: StandaloneModel, summary: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=summary)
    add, beam = parser.add_argument, model.description.default_beam
    add("beam", nargs="?", type=int, help=f"the beam's width; 1 is greedy (default: {beam})")
    add("--from", dest="source", metavar="LANG", help="the source language, if there are several")
    add("--to", metavar="LANG", help="the target language, if there are several")
    add("--tag", help="translate in the style of the training corpus with this tag")
    for name, action in (
        ("split", "split a line into its sentences"),
        ("recase", "recase text in upper or title case"),
        ("copy", "copy placeholders, tags, URLs, emoji and numbers"),
    ):
        add(f"--no-{name}", dest=name, action="store_false", help=f"do not {action}")
    add("--keep-loops", action="store_true", help="let the model repeat itself")
    repeated: dict[str, Any] = {"action": "append", "default": []}
    add("--protect", metavar="PATTERN", help="also copy these matches, or a file's", **repeated)
    add("--glossary", metavar="TSV", help="use these terms: source, tab, target", **repeated)
    add("--format", choices=["text"], help="read lines, even if they look like a structured file")
    if not model.description.takes_raw_text:
        add("--raw", action="store_true", help="take and write raw text, which needs preproc")
        add("--trust-code", action="store_true", help="let the steps run plug-ins and commands")
    return parser


def _read_files(model: StandaloneModel, options: dict[str, Any]) -> None:
    """Replace the names of files in --protect and --glossary by their patterns and their terms."""
    options["protect"] = [
        pattern
        for value in options["protect"]
        for pattern in (map(str.strip, _lines_of(value)) if os.path.isfile(value) else [value])
        if pattern
    ]
    sources, target = model.description.choose(options["source"], options["to"])
    terms: dict[str, str] = {}
    for path in options["glossary"]:
        rows = [line.split("\t")[:2] for line in _lines_of(path) if line.strip()]
        if not rows or min(map(len, rows)) < 2:
            raise InputError(f"each line of {path} must have a term, a tab and its translation")
        header = [cell.strip().lower() for cell in rows[0]]
        if has_header := {*header} == {sources[0].lower(), target.lower()}:
            rows = [row if header[1] == target.lower() else row[::-1] for row in rows]
        for term, translation in rows[has_header:]:
            terms.setdefault(term, translation)
    options["glossary"] = terms


def _lines_of(path: str) -> Iterator[str]:
    with open(path, "rb") as file:
        for lines in read_blocks(file, path):
            yield from lines


def _without_structure(model: StandaloneModel, blocks: Iterator[list[str]]) -> Iterator[list[str]]:
    """Pass the blocks on, unless their start shows a structured file, such as XLIFF."""
    head = b""
    for lines in blocks:
        if len(head) < SIGNATURE_BYTES:
            head += "\n".join([*lines, ""]).encode()[:SIGNATURE_BYTES]
            for kind, signature in model.description.signatures.items():
                if re.match(signature.encode(), head.lstrip()):
                    raise InputError(
                        f"stdin looks like {kind}, which translating line by line would destroy; "
                        "see `preproc translate` (if it is plain lines, pass --format text)"
                    )
        yield lines
