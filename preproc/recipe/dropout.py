"""The training split, segmented anew with BPE dropout."""

import os
from dataclasses import replace

from preproc.engine.options import RunOptions
from preproc.errors import PreprocError
from preproc.files.paths import StrPath
from preproc.recipe.prepared import PREPROCESSING, Prepared
from preproc.recipe.task import for_own_files
from preproc.stages.binarize import Side, binarize_split
from preproc.stages.bpe import JoinSubwords
from preproc.stages.step import Step
from preproc.text.bpe.segmenter import SegmenterOptions
from preproc.text.dictionary import Dictionary


def check_dropout(prepared: Prepared) -> None:
    if not prepared.manifest.last_bpe.keys() & {prepared.source, prepared.target}:
        raise PreprocError(
            "train.bpe_dropout needs a bpe step that no other step changes the text after; "
            "add one, or set it to 0"
        )


def encode_with_dropout(
    prepared: Prepared, folder: StrPath, rate: float, seed: int, epoch: int, options: RunOptions
) -> dict[str, str]:
    """Return the prefix of each side's .bin and .idx. The lines and the ids stay the same."""
    check_dropout(prepared)
    os.makedirs(folder, exist_ok=True)
    protected = prepared.pipeline().description.protected

    def read(name: str) -> bytes:
        return (prepared.workdir / PREPROCESSING / name).read_bytes()

    def side(name: str) -> Side:
        dictionary = Dictionary.load(prepared.dictionary(name))

        def dropping(segmenting: SegmenterOptions) -> SegmenterOptions:
            # A merge on the way to a longer one may have no id, and is then split further.
            known = segmenting.vocabulary or tuple(token.encode() for token in dictionary.ids)
            own_seed = 2 * seed + (name == prepared.target)
            return replace(segmenting, vocabulary=known, dropout=rate, seed=own_seed, epoch=epoch)

        steps: tuple[Step, ...] = ()
        if bpe := prepared.manifest.last_bpe.get(name):
            steps = JoinSubwords(), bpe.segment(protected, read, dropping)
        return Side(dictionary, steps)

    names = [name for name in (prepared.source, prepared.target) if name]
    prefixes = [os.path.join(folder, f"train.{name}") for name in names]
    texts = [prepared.text("train", name) for name in names]
    binarize_split(texts, [*map(side, names)], prefixes, for_own_files(options))
    return dict(zip(names, prefixes, strict=True))
