"""`preproc binarize`: from fairseq-preprocess's options to a data-bin folder."""

import glob
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from preproc import messages
from preproc.dataset.builder import DataBinBuilder, staged
from preproc.dataset.layout import (
    DataBinLayout,
    data_prefix,
    read_dictionary,
    read_stored_dictionary,
)
from preproc.engine.options import RunOptions
from preproc.errors import PreprocError
from preproc.files.compression import with_any_compression
from preproc.files.fingerprint import digest_of, stamp_of
from preproc.files.paths import remove_if_present
from preproc.files.reading import ReadOptions
from preproc.files.stored.folder import DATA_BIN, WORK, Folder
from preproc.files.writing.atomic import PartialFile, remove_unless_file
from preproc.files.writing.output import write_output
from preproc.files.writing.scratch import open_scratch, remove_scratch
from preproc.stages.lines import counted
from preproc.text.bpe.options import letters_of
from preproc.text.vocabulary.counts import Dialect, holds_whitespace, merged
from preproc.text.vocabulary.dictionary import NO_LEXICON, Dictionary, Lexicon, smallest_pieces


@dataclass(frozen=True)
class DictionaryOptions:
    """How one side gets its dictionary."""

    language: str | None
    dictionary: str | None  # a file to use instead of counting
    threshold: int
    size: int


@dataclass(frozen=True)
class DataBinPlan:
    """The options of one `binarize` command."""

    folder: str
    source: DictionaryOptions
    target: DictionaryOptions
    only_source: bool
    joined: bool
    size_multiple: int
    train: str | None  # the prefix of the text that dictionaries are made from
    splits: dict[str, str]  # the prefix of each split's text
    lexicon: Lexicon = NO_LEXICON
    letters: bool = False  # whether each letter gets an id in both of BPE's forms
    dialect: Dialect = "lossless"

    @property
    def sides(self) -> list[DictionaryOptions]:
        alone = self.only_source or self.source.language == self.target.language
        return [self.source] if alone else [self.source, self.target]

    @property
    def layout(self) -> DataBinLayout:
        return DataBinLayout(self.folder, self.source.language, self.target.language)

    def data_files(self, splits: Iterable[str]) -> list[str]:
        return [
            path
            for split in splits
            for side in self.sides
            for path in self.layout.data_files(split, side.language)
        ]


def write_data_bin(plan: DataBinPlan, options: RunOptions) -> None:
    """Write the dictionaries and binarize each split. No old file changes until all are done."""
    texts = {
        split: {side.language: _text_file(prefix, side.language) for side in plan.sides}
        for split, prefix in plan.splits.items()
    }
    builder, folder = DataBinBuilder(plan.layout, options), Folder(plan.folder, DATA_BIN)
    results = [*map(Path, plan.data_files(plan.splits))]
    _check_replaceable(folder, results)
    with _staging(plan.folder, builder.staging), folder, ExitStack() as resumable:
        for side in plan.sides:
            if side is plan.source or not plan.joined:
                dictionary = _dictionary(plan, side, options, resumable)
            _check_nothing_is_orphaned(plan, side.language, dictionary)
            path = Path(plan.layout.dictionary(side.language))
            # The user's file, as in `--srcdict data-bin/dict.en.txt`, stays if it is equal.
            is_replaceable = folder.made(path) and not _is_in_work_folder(path)
            if is_replaceable or not _holds(path, dictionary):
                _check_replaceable(folder, [path])
                results.append(path)
            builder.add_dictionary(side.language, dictionary)
        for split in texts:
            _encode(plan, builder, split, texts[split], reading=options.reading)
        folder.claim(results)
        builder.publish([*map(folder.file, results)])


def _check_replaceable(folder: Folder, paths: list[Path]) -> None:
    if taken := next(filter(_is_in_work_folder, paths), None):
        raise PreprocError(f"{taken} belongs to a work folder; choose another --destdir")
    folder.check(paths)


def _is_in_work_folder(path: Path) -> bool:
    path = Path(os.path.abspath(path))
    return os.path.lexists(path) and Folder(path.parent.parent, WORK).made(path)


def _holds(path: Path, dictionary: Dictionary) -> bool:
    """Whether the file has exactly this dictionary."""
    with suppress(PreprocError):
        return read_stored_dictionary(path).to_bytes() == dictionary.to_bytes()
    return False


def _text_file(prefix: str, language: str | None) -> str:
    path = f"{prefix}.{language}" if language else prefix
    if existing := next(filter(os.path.exists, with_any_compression(path)), None):
        return existing
    raise PreprocError(f"cannot read {path}: no such file; check the prefix and the languages")


def _dictionary(
    plan: DataBinPlan, side: DictionaryOptions, options: RunOptions, resumable: ExitStack
) -> Dictionary:
    """Read or count a side's dictionary. The counts are kept on disk until `resumable` closes."""
    group = [plan.source, plan.target] if plan.joined else [side]
    is_lossless = plan.dialect == "lossless"
    for member in group:
        if member.dictionary is not None:
            supplied = read_dictionary(member.dictionary)
            stay_whole = is_lossless and holds_whitespace(map(str.encode, supplied.ids))
            return replace(supplied, splits_at_spaces=stay_whole)
    assert plan.train is not None
    languages = dict.fromkeys(
        member.language for member in group if member.language or member is side
    )
    texts = [_text_file(plan.train, language) for language in languages]
    if streams := [text for text in texts if not os.path.isfile(text)]:
        raise PreprocError(f"{streams[0]} must be read twice; save it, or give a dictionary")
    counting = counted(texts, options, staged(plan.layout.dictionary(side.language)))
    words = merged(resumable.enter_context(counting)).items()
    tokens = [word for word, _ in words]
    stay_whole = is_lossless and (plan.lexicon.holds_whitespace or holds_whitespace(tokens))
    is_limited = side.threshold > 0 or side.size > 0
    required = () if is_limited else plan.lexicon.tokens
    fallbacks = letters_of(tokens) if plan.letters else []
    if is_lossless and not is_limited:
        fallbacks += smallest_pieces(tokens)
    lexicon = Lexicon(required, stay_whole, fallbacks)
    return Dictionary.from_counts(
        words, side.threshold, side.size, plan.size_multiple, lexicon=lexicon
    )


def _check_nothing_is_orphaned(plan: DataBinPlan, language: str | None, new: Dictionary) -> None:
    """Refuse to change a dictionary that other splits in the folder were binarized with."""
    path = plan.layout.dictionary(language)
    pattern = data_prefix(
        glob.escape(plan.folder), "*", "*", "*", language and glob.escape(language)
    )
    others = set(glob.glob(f"{pattern}.bin")) - set(plan.data_files(plan.splits))
    if others and os.path.exists(path) and read_stored_dictionary(path).tokens != new.tokens:
        raise PreprocError(
            f"{min(others)} needs {path}, which this run would change; remove it, "
            "choose another --destdir, or pass that dictionary"
        )


def _encode(
    plan: DataBinPlan,
    builder: DataBinBuilder,
    split: str,
    texts: dict[str | None, str],
    *,
    reading: ReadOptions,
) -> None:
    """Binarize one split, and leave a receipt so that a resumed run can skip it."""
    paths, files = [*texts.values()], [*map(staged, plan.data_files([split]))]
    receipt = f"{files[0]}.done"

    def signature() -> bytes:
        stamps = [stamp_of(path) for path in paths]
        return digest_of(paths, stamps, builder.dictionaries, files, reading).encode()

    with suppress(FileNotFoundError), open(receipt, "rb") as file:
        if file.readline(200) == signature() and all(map(os.path.exists, files)):
            messages.note(f"resuming binarize after {paths[0]}")
            return
    remove_if_present(receipt)
    outcome = builder.add_split(split, texts)
    if split != [*plan.splits][-1] and all(map(os.path.isfile, paths)):
        write_output(receipt, signature())
    for path, counts in zip(paths, outcome.total, strict=True):
        unknown = counts.unknown / max(counts.tokens, 1)
        messages.note(
            f"{path}: {outcome.lines} lines, {counts.tokens} tokens, {unknown:.3%} unknown"
        )


@contextmanager
def _staging(folder: str, staging: str) -> Iterator[None]:
    """Lock the folder and open its staging folder. That is kept after Ctrl-C, for resuming."""
    remove_unless_file(staging + "-lock")
    with PartialFile(staging + "-lock", shown=folder):
        try:
            open_scratch(staging)
            yield
        finally:
            if not isinstance(sys.exception(), KeyboardInterrupt):
                remove_scratch(staging)
