"""The one builder of data-bin folders, for `binarize` and for recipes."""

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence

from preproc.dataset.index import write_index
from preproc.dataset.layout import DataBinLayout, read_stored_dictionary
from preproc.engine.options import RunOptions
from preproc.engine.runner import Outcome, run
from preproc.files.confined import own_file, own_folder
from preproc.files.output import write_output
from preproc.files.paths import StrPath, remove_if_present
from preproc.stages.encode import EncodeStage, SideEncoding, TokenCounts
from preproc.text.vocabulary.dictionary import Dictionary

STAGING = ".staged"


class DataBinBuilder:
    """New files wait in a hidden folder until `publish`, so a failed run leaves no mixture."""

    def __init__(self, layout: DataBinLayout, options: RunOptions) -> None:
        self.staging = os.path.join(layout.folder, STAGING)
        self.dictionaries: dict[str | None, Dictionary] = {}
        self._layout = layout
        self._options = options

    def add_dictionary(self, language: str | None, dictionary: Dictionary) -> None:
        own_folder(self.staging)
        write_output(own_file(staged(self._layout.dictionary(language))), dictionary.to_bytes())
        self.dictionaries[language] = dictionary

    def add_split(
        self, split: str, texts: Mapping[str | None, StrPath]
    ) -> Outcome[list[TokenCounts]]:
        """Encode each language's text, by a dictionary that this or an earlier run added."""
        own_folder(self.staging)
        for language in texts.keys() - self.dictionaries.keys():
            path = newest(self._layout.dictionary(language))
            self.dictionaries[language] = read_stored_dictionary(path)
        sides = [SideEncoding(self.dictionaries[language]) for language in texts]
        prefixes = [staged(self._layout.prefix(split, language)) for language in texts]
        return binarize_split([*texts.values()], sides, prefixes, self._options)

    def publish(self, paths: Iterable[StrPath]) -> None:
        # All places are cleared first, so that one which cannot be leaves no mixture either.
        for path in [*map(own_file, paths)]:
            os.replace(newest(path), path)
        shutil.rmtree(self.staging, ignore_errors=True)


def staged(path: StrPath) -> str:
    """Where a file of data-bin waits to be published."""
    return os.path.join(os.path.dirname(path), STAGING, os.path.basename(path))


def newest(path: StrPath) -> str:
    """Where to read a file during a run. No run stages a link."""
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
    outputs = [own_file(f"{prefix}.{end}") for prefix in prefixes for end in ("bin", "lengths")]
    outcome = run(EncodeStage(tuple(sides), options.native), inputs, outputs, options)
    for prefix, side in zip(prefixes, sides, strict=True):
        try:
            write_index(own_file(f"{prefix}.idx"), f"{prefix}.lengths", side.dictionary.id_bytes)
        finally:
            remove_if_present(f"{prefix}.lengths")
    return outcome
