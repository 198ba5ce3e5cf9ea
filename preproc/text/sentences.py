"""Splits lines into sentences, by the rules in `portable/sentences.py`."""

from preproc.native import classes
from preproc.text.languages import known_language


def prefixes_of(language: str) -> list[str]:
    """The nonbreaking prefixes for any name of a language. An unknown one gets the English."""
    return [line for line in classes.prefix_lines(known_language(language) or "en") if line]
