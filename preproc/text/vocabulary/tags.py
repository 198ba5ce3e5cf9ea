"""Tags: tokens that stand before a source, and name its corpus or the target language."""

import re
import unicodedata
from collections.abc import Iterable

from preproc.text.vocabulary.dictionary import MARKER, SPECIALS, Dictionary

LONGEST_TAG = 64


def as_tag(name: str) -> str:
    """`bt` is `<bt>`, so that it shares no id with a word. `[bt]` and `__bt__` stay as they are."""
    name = unicodedata.normalize("NFC", name)
    if not 0 < len(name) <= LONGEST_TAG or re.search(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]", name):
        raise ValueError(f"a tag is one token of at most {LONGEST_TAG} characters, such as <bt>")
    tag = name if re.fullmatch(r"[<>\[{(_].+[<>\]})_]", name) else f"<{name}>"
    if tag in SPECIALS or MARKER.fullmatch(tag) or re.fullmatch("<0x[0-9A-F]{2}>", tag):
        raise ValueError(f"{tag} has a meaning already; choose another tag")
    return tag


def target_tag(language: str) -> str:
    """The tag that asks a multilingual model for this language."""
    return f"<2{language}>"


def with_tags(dictionary: Dictionary, tags: Iterable[str]) -> Dictionary:
    """The dictionary with an id appended for each tag that it lacks."""
    return dictionary.extended((), tags, threshold=0, size=-1)
