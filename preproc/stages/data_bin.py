"""A whole data-bin folder, as fairseq-preprocess makes it."""

import glob
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from preproc import messages
from preproc.dataset.layout import data_prefix, dictionary_path
from preproc.engine.options import RunOptions
from preproc.errors import PreprocError
from preproc.files.atomic import PartialFile, unwritable
from preproc.files.compression import with_any_compression
from preproc.files.fingerprint import digest_of, stamp_of
from preproc.files.output import write_output
from preproc.files.paths import remove_if_present
from preproc.stages.binarize import Side, binarize_split
from preproc.stages.lines import counted
from preproc.text.counts import merged
from preproc.text.dictionary import Dictionary


@dataclass(frozen=True)
class Language:
    name: str | None
    dictionary: str | None  # a file to use instead of counting
    threshold: int
    size: int


@dataclass(frozen=True)
class DataBinPlan:
    folder: str
    source: Language
    target: Language
    only_source: bool
    joined: bool
    size_multiple: int
    train: str | None  # the prefix of the text that dictionaries are made from
    splits: dict[str, str]  # the prefix of each split's text

    @property
    def languages(self) -> list[Language]:
        alone = self.only_source or self.source.name == self.target.name
        return [self.source] if alone else [self.source, self.target]

    def prefixes(self, folder: str, split: str) -> list[str]:
        pair = self.source.name, self.target.name
        return [data_prefix(folder, split, *pair, language.name) for language in self.languages]

    def data_files(self, folder: str) -> list[str]:
        prefixes = [prefix for split in self.splits for prefix in self.prefixes(folder, split)]
        return [f"{prefix}.{suffix}" for prefix in prefixes for suffix in ("bin", "idx")]


def write_data_bin(plan: DataBinPlan, options: RunOptions) -> None:
    """The files are made in a hidden folder and moved up last, so a failure changes nothing."""
    texts = {
        split: [_text_file(prefix, language.name) for language in plan.languages]
        for split, prefix in plan.splits.items()
    }
    with _staging(plan.folder) as staging, ExitStack() as resumable:
        dictionaries: list[Dictionary] = []
        made = plan.data_files(staging)
        for language in plan.languages:
            made.append(path := dictionary_path(staging, language.name))
            if plan.joined and dictionaries:
                dictionaries.append(dictionaries[0])
            else:
                dictionaries.append(_dictionary(plan, language, options, path, resumable))
            _check_nothing_is_orphaned(plan, language.name, dictionaries[-1])
            write_output(path, dictionaries[-1].to_bytes())
        for split, paths in texts.items():
            last = split == [*texts][-1]
            _encode(paths, dictionaries, plan.prefixes(staging, split), options, remember=not last)
        for path in made:
            os.replace(path, os.path.join(plan.folder, os.path.basename(path)))


def _text_file(prefix: str, language: str | None) -> str:
    path = f"{prefix}.{language}" if language else prefix
    if found := next(filter(os.path.exists, with_any_compression(path)), None):
        return found
    raise PreprocError(f"cannot read {path}: no such file; check the prefix and the languages")


def _dictionary(
    plan: DataBinPlan, language: Language, options: RunOptions, path: str, resumable: ExitStack
) -> Dictionary:
    group = [plan.source, plan.target] if plan.joined else [language]
    for each in group:
        if each.dictionary is not None:
            return Dictionary.load(each.dictionary)
    assert plan.train is not None
    names = dict.fromkeys(each.name for each in group if each.name or each is language)
    texts = [_text_file(plan.train, name) for name in names]
    if streams := [text for text in texts if not os.path.isfile(text)]:
        raise PreprocError(f"{streams[0]} must be read twice; save it, or give a dictionary")
    words = merged(resumable.enter_context(counted(texts, options, path)), options.native).items()
    return Dictionary.from_counts(words, language.threshold, language.size, plan.size_multiple)


def _check_nothing_is_orphaned(plan: DataBinPlan, language: str | None, new: Dictionary) -> None:
    """Data that this run leaves in the folder must keep the dictionary that it was made with."""
    path = dictionary_path(plan.folder, language)
    pattern = data_prefix(
        glob.escape(plan.folder), "*", "*", "*", language and glob.escape(language)
    )
    others = set(glob.glob(f"{pattern}.bin")) - set(plan.data_files(plan.folder))
    if others and os.path.exists(path) and Dictionary.load(path).tokens != new.tokens:
        raise PreprocError(
            f"{min(others)} needs {path}, which this run would change; remove it, "
            "choose another --destdir, or pass that dictionary"
        )


def _encode(
    paths: list[str],
    dictionaries: list[Dictionary],
    prefixes: list[str],
    options: RunOptions,
    remember: bool,
) -> None:
    """With `remember`, a later run that resumes this one will skip the split."""
    receipt = f"{prefixes[0]}.done"

    def signature() -> bytes:
        stamps = [stamp_of(path) for path in paths]
        return digest_of(paths, stamps, dictionaries, prefixes, options.reading).encode()

    with suppress(FileNotFoundError), open(receipt, "rb") as file:
        files = [f"{prefix}.{suffix}" for prefix in prefixes for suffix in ("bin", "idx")]
        if file.read() == signature() and all(map(os.path.exists, files)):
            messages.note(f"resuming binarize after {paths[0]}")
            return
    remove_if_present(receipt)
    outcome = binarize_split(paths, [*map(Side, dictionaries)], prefixes, options)
    if remember and all(map(os.path.isfile, paths)):
        write_output(receipt, signature())
    for path, counts in zip(paths, outcome.total, strict=True):
        unknown = counts.unknown / max(counts.tokens, 1)
        messages.note(
            f"{path}: {outcome.lines} lines, {counts.tokens} tokens, {unknown:.3%} unknown"
        )


@contextmanager
def _staging(folder: str) -> Iterator[str]:
    staging = os.path.join(folder, ".binarizing")
    try:
        os.makedirs(folder, exist_ok=True)
        lock = PartialFile(staging + "-lock", shown=folder)
        os.makedirs(staging, exist_ok=True)
    except OSError as error:
        raise unwritable(folder, error) from None
    interrupted = False
    try:
        yield staging
    except KeyboardInterrupt:
        interrupted = True
        raise
    finally:
        if not interrupted:
            shutil.rmtree(staging, ignore_errors=True)
        lock.discard()
        os.close(lock.descriptor)
