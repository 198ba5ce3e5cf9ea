"""The names of the files in a data-bin folder."""

import os

from preproc.files.paths import StrPath


def dictionary_path(folder: StrPath, language: str | None) -> str:
    return os.path.join(folder, f"dict.{language}.txt" if language else "dict.txt")


def data_prefix(
    folder: StrPath, split: str, source: str | None, target: str | None, language: str | None
) -> str:
    """Add `.bin` or `.idx`. As in fairseq, a missing target is spelled `None`."""
    return os.path.join(folder, f"{split}.{source}-{target}.{language}" if language else split)


def split_name(split: str, number: int) -> str:
    """Further validation and test sets are `valid1`, `valid2` and so on."""
    return f"{split}{number or ''}"
