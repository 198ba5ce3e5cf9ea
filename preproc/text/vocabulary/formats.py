"""Vocabulary files for the toolkits. Each has its own special tokens at its own ids."""

from collections.abc import Callable
from typing import NamedTuple

from preproc.text.vocabulary.counts import Dialect, WordCounts, holds_whitespace

Entries = list[tuple[str, int]]


class Toolkit(NamedTuple):
    # The special tokens, in the order of their ids.
    specials: tuple[str, ...]
    # Takes those and the other tokens with their counts, and returns the file's text.
    write: Callable[[tuple[str, ...], Entries], str]


def _ids(specials: tuple[str, ...], entries: Entries) -> dict[str, int]:
    tokens = [*specials, *(token for token, _ in entries)]
    return {token: number for number, token in enumerate(tokens)}


def _yaml_key(token: str) -> str:
    """The token as a YAML key. It is always quoted, as `no`, `null` and `007` are no strings."""
    escaped = token.replace("\\", "\\\\").replace('"', '\\"')
    if not escaped.isprintable():
        escaped = "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in escaped)
    # YAML allows a plain key 1024 characters.
    return f'"{escaped}"' if len(escaped.encode()) < 1000 else f'? "{escaped}"\n'


def _marian(specials: tuple[str, ...], entries: Entries) -> str:
    return "".join(f"{_yaml_key(token)}: {n}\n" for token, n in _ids(specials, entries).items())


def _sockeye(specials: tuple[str, ...], entries: Entries) -> str:
    import json

    return json.dumps(_ids(specials, entries), indent=4, ensure_ascii=False) + "\n"


def _opennmt(specials: tuple[str, ...], entries: Entries) -> str:
    return "".join(f"{token}\t{count}\n" for token, count in entries)


def _joeynmt(specials: tuple[str, ...], entries: Entries) -> str:
    return "".join(f"{token}\n" for token in _ids(specials, entries))


TOOLKITS = {
    "marian": Toolkit(("</s>", "<unk>"), _marian),
    "opennmt": Toolkit(("<unk>", "<blank>", "<s>", "</s>"), _opennmt),
    "sockeye": Toolkit(("<pad>", "<unk>", "<s>", "</s>"), _sockeye),
    "joeynmt": Toolkit(("<unk>", "<pad>", "<s>", "</s>"), _joeynmt),
}
FORMATS = ("subword-nmt", "fairseq", *TOOLKITS)


def format_vocabulary(
    counts: WordCounts,
    format: str,
    min_count: int = 0,
    size: int = -1,
    dialect: Dialect = "lossless",
) -> bytes:
    """A vocabulary file. `size` is the most ids that the toolkit will see, with its specials."""
    if format == "subword-nmt":
        return counts.listing(min_count, size)
    from preproc.text.vocabulary.dictionary import Dictionary, Lexicon, rank_tokens, smallest_pieces

    words = counts.items()
    keeps_whitespace = dialect != "fairseq" and holds_whitespace(word for word, _ in words)
    if format == "fairseq":
        is_complete = dialect != "fairseq" and min_count <= 0 and size <= 0
        fallbacks = smallest_pieces([word for word, _ in words]) if is_complete else []
        lexicon = Lexicon(holds_whitespace=keeps_whitespace, fallbacks=fallbacks)
        return Dictionary.from_counts(words, min_count, size, lexicon=lexicon).to_bytes()
    specials, write = TOOLKITS[format]
    ranked = rank_tokens(words, specials, " " if keeps_whitespace else None)
    entries = [(token, count) for token, count in ranked if count >= min_count]
    if size >= 0:
        del entries[max(0, size - len(specials)) :]
    return write(specials, entries).encode()
