"""Writing a data-bin folder, for both `preproc binarize` and recipes."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from preproc.dataset.index import write_index
from preproc.dataset.layout import DataBinLayout, read_stored_dictionary
from preproc.engine.jobs import FileJob, run_jobs
from preproc.engine.options import RunOptions
from preproc.engine.runner import Outcome, run
from preproc.files.paths import NamedPath, StrPath, remove_if_present
from preproc.files.writing.output import write_output
from preproc.files.writing.scratch import remove_scratch
from preproc.stages.encode import EncodeStage, SideEncoding, TokenCounts
from preproc.text.vocabulary.dictionary import Dictionary

STAGING = ".staged"


class DataBinBuilder:
    """Stages new files in a hidden folder until `publish`, so a failed run changes no old file.

    The caller opens `staging` with `open_scratch`, and claims the files that it publishes.
    """

    def __init__(self, layout: DataBinLayout, options: RunOptions) -> None:
        self.staging = os.path.join(layout.folder, STAGING)
        self.dictionaries: dict[str | None, Dictionary] = {}
        self._layout = layout
        self._options = options

    def add_dictionary(self, language: str | None, dictionary: Dictionary) -> None:
        write_output(staged(self._layout.dictionary(language)), dictionary.to_bytes())
        self.dictionaries[language] = dictionary

    def add_split(
        self, split: str, texts: Mapping[str | None, StrPath]
    ) -> Outcome[list[TokenCounts]]:
        """Encode each language's text with the dictionary that this or an earlier run added."""
        prefixes = [staged(self._layout.prefix(split, language)) for language in texts]
        return binarize_split([*texts.values()], self._sides(texts), prefixes, self._options)

    def count_tokens(self, texts: Mapping[str | None, StrPath]) -> Outcome[list[TokenCounts]]:
        """Count the tokens and unknown tokens that `add_split` would write."""
        stage = EncodeStage(self._sides(texts), writes=False)
        return run(stage, [*texts.values()], [], self._options)

    def dictionary(self, language: str | None) -> Dictionary:
        if language not in self.dictionaries:
            path = newest(self._layout.dictionary(language))
            self.dictionaries[language] = read_stored_dictionary(path)
        return self.dictionaries[language]

    def _sides(self, languages: Iterable[str | None]) -> tuple[SideEncoding, ...]:
        return tuple(SideEncoding(self.dictionary(language)) for language in languages)

    def publish(self, paths: Iterable[StrPath]) -> None:
        """Move the staged versions of these files into place."""
        for path in paths:
            os.replace(newest(path), path)
        remove_scratch(self.staging)


def staged(path: StrPath) -> str:
    """The hidden path at which a new version of the file waits to be published."""
    return os.path.join(os.path.dirname(path), STAGING, os.path.basename(path))


def newest(path: StrPath) -> str:
    """The file's staged version if it has one, else the file. Links are never taken as staged."""
    waiting = staged(path)
    linked = os.path.islink(waiting) or os.path.islink(os.path.dirname(waiting))
    return waiting if os.path.isfile(waiting) and not linked else os.fspath(path)


def binarize_split(
    inputs: Sequence[StrPath],
    sides: Sequence[SideEncoding],
    prefixes: Sequence[str],
    options: RunOptions,
) -> Outcome[list[TokenCounts]]:
    """Write `PREFIX.bin` and `PREFIX.idx` for each input. The inputs must be equally long."""
    outputs = [f"{prefix}.{end}" for prefix in prefixes for end in ("bin", "lengths")]
    outcome = run(EncodeStage(tuple(sides)), inputs, outputs, options)
    for prefix, side in zip(prefixes, sides, strict=True):
        try:
            index, lengths = (NamedPath.absolute(f"{prefix}.{end}") for end in ("idx", "lengths"))
            write = partial(write_index, index, lengths, side.dictionary.id_bytes)
            run_jobs("index", [FileJob.reading([lengths], write)], options)
        finally:
            remove_if_present(f"{prefix}.lengths")
    return outcome
