"""Vocabulary files for the toolkits. Each has its own special tokens at its own ids."""

from collections.abc import Callable
from typing import NamedTuple

from preproc.text.vocabulary.counts import WordCounts

Entries = list[tuple[str, int]]


class Toolkit(NamedTuple):
    specials: tuple[str, ...]
    write: Callable[[tuple[str, ...], Entries], str]


def _tokens(specials: tuple[str, ...], entries: Entries) -> list[str]:
    return [*specials, *(token for token, _ in entries)]


def _yaml_key(token: str) -> str:
    """Always quoted, as `no`, `null` and `007` would be read as other things."""
    escaped = token.replace("\\", "\\\\").replace('"', '\\"')
    if not escaped.isprintable():
        escaped = "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in escaped)
    # YAML allows a plain key 1024 characters.
    return f'"{escaped}"' if len(escaped.encode()) < 1000 else f'? "{escaped}"\n'


def _marian(specials: tuple[str, ...], entries: Entries) -> str:
    tokens = _tokens(specials, entries)
    return "".join(f"{_yaml_key(token)}: {number}\n" for number, token in enumerate(tokens))


def _sockeye(specials: tuple[str, ...], entries: Entries) -> str:
    import json

    ids = {token: number for number, token in enumerate(_tokens(specials, entries))}
    return json.dumps(ids, indent=4, ensure_ascii=False) + "\n"


def _opennmt(specials: tuple[str, ...], entries: Entries) -> str:
    return "".join(f"{token}\t{count}\n" for token, count in entries)


def _joeynmt(specials: tuple[str, ...], entries: Entries) -> str:
    return "".join(f"{token}\n" for token in _tokens(specials, entries))


TOOLKITS = {
    "marian": Toolkit(("</s>", "<unk>"), _marian),
    "opennmt": Toolkit(("<unk>", "<blank>", "<s>", "</s>"), _opennmt),
    "sockeye": Toolkit(("<pad>", "<unk>", "<s>", "</s>"), _sockeye),
    "joeynmt": Toolkit(("<unk>", "<pad>", "<s>", "</s>"), _joeynmt),
}
FORMATS = ("subword-nmt", "fairseq", *TOOLKITS)


def format_vocabulary(counts: WordCounts, format: str, min_count: int = 0, size: int = -1) -> bytes:
    """`size` is the most ids that the toolkit will see, its special tokens included."""
    if format == "subword-nmt":
        return counts.listing(min_count, size)
    from preproc.text.vocabulary.dictionary import Dictionary, rank_tokens

    if format == "fairseq":
        return Dictionary.from_counts(counts.items(), min_count, size).to_bytes()
    specials, write = TOOLKITS[format]
    entries = [entry for entry in rank_tokens(counts.items(), specials) if entry[1] >= min_count]
    if size >= 0:
        del entries[max(0, size - len(specials)) :]
    return write(specials, entries).encode()
