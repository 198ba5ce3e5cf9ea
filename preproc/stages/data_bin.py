"""A whole data-bin folder, as fairseq-preprocess makes it."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from preproc import messages
from preproc.dataset.layout import data_prefix, dictionary_path
from preproc.engine.options import RunOptions
from preproc.errors import PreprocError
from preproc.files.atomic import PartialFile, unwritable
from preproc.files.compression import SUFFIXES
from preproc.files.output import write_output
from preproc.stages.binarize import Side, binarize_split
from preproc.stages.lines import counted
from preproc.text.counts import merged
from preproc.text.dictionary import Dictionary


@dataclass(frozen=True)
class Language:
    name: str | None
    dictionary: str | None = None  # a file to use instead of counting
    threshold: int = 0
    size: int = -1


def write_data_bin(
    folder: str,
    languages: Sequence[Language],
    pair: tuple[str | None, str | None],
    splits: dict[str, str],
    joined: bool,
    options: RunOptions,
) -> None:
    """`splits` maps each split's name to the prefix of its text files."""
    texts = {
        split: [_text_file(prefix, language.name) for language in languages]
        for split, prefix in splits.items()
    }
    with _replacing_together(folder) as staging, ExitStack() as resumable:
        train = texts.get("train")
        dictionaries = _dictionaries(languages, train, joined, options, staging, resumable)
        for language, dictionary in zip(languages, dictionaries, strict=True):
            write_output(dictionary_path(staging, language.name), dictionary.to_bytes())
        for split, paths in texts.items():
            prefixes = [data_prefix(staging, split, *pair, each.name) for each in languages]
            outcome = binarize_split(paths, [*map(Side, dictionaries)], prefixes, options)
            for path, counts in zip(paths, outcome.total, strict=True):
                messages.note(
                    f"{path}: {outcome.lines} lines, {counts.tokens} tokens, "
                    f"{counts.unknown / max(counts.tokens, 1):.3%} unknown"
                )


def _text_file(prefix: str, language: str | None) -> str:
    path = f"{prefix}.{language}" if language else prefix
    for suffix in ("", *SUFFIXES):
        if os.path.exists(path + suffix):
            return path + suffix
    raise PreprocError(f"cannot read {path}: no such file; check the prefix and the languages")


def _dictionaries(
    languages: Sequence[Language],
    train: list[str] | None,
    joined: bool,
    options: RunOptions,
    staging: str,
    resumable: ExitStack,
) -> list[Dictionary]:
    sides = range(len(languages))
    dictionaries = []
    for group in [list(sides)] if joined else [[side] for side in sides]:
        first = languages[group[0]]
        if given := [path for side in group if (path := languages[side].dictionary)]:
            dictionary = Dictionary.load(given[0])
        else:
            assert train
            paths = [train[side] for side in group]
            if streams := [path for path in paths if not os.path.isfile(path)]:
                raise PreprocError(
                    f"{streams[0]} must be read twice; save it, or give a dictionary"
                )
            kept_beside = dictionary_path(staging, first.name)
            counts = resumable.enter_context(counted(paths, options, kept_beside))
            words = merged(counts, options.native).items()
            dictionary = Dictionary.from_counts(words, first.threshold, first.size)
        dictionaries += [dictionary] * len(group)
    return dictionaries


@contextmanager
def _replacing_together(folder: str) -> Iterator[str]:
    """Yield a hidden folder whose files move up at the end, so a failure changes nothing."""
    staging = os.path.join(folder, ".binarizing")
    try:
        os.makedirs(folder, exist_ok=True)
        lock = PartialFile(staging + "-lock", shown=folder)
        os.makedirs(staging, exist_ok=True)
    except OSError as error:
        raise unwritable(folder, error) from None
    interrupted = False
    try:
        # Only the hidden files of an interrupted run are of use.
        for name in _visible(staging):
            os.unlink(os.path.join(staging, name))
        yield staging
        for name in _visible(staging):
            os.replace(os.path.join(staging, name), os.path.join(folder, name))
    except KeyboardInterrupt:
        interrupted = True
        raise
    finally:
        if not interrupted:
            shutil.rmtree(staging, ignore_errors=True)
        lock.discard()
        os.close(lock.descriptor)


def _visible(folder: str) -> list[str]:
    return [name for name in os.listdir(folder) if not name.startswith(".")]
