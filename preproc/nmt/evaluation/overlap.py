"""Keeping the lines that a model was trained on out of its scores."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from preproc.dataset.mixture import Direction
from preproc.dataset.streams import TARGET, holds_labels
from preproc.errors import PreprocError
from preproc.messages import note, warn
from preproc.nmt.data.data_bin import DataBin, digests_of, work_folder_around
from preproc.nmt.evaluation.eval_set import EvalCorpus, EvalSet, EvalText
from preproc.nmt.store import TRAINED_LINES
from preproc.nmt.store.model_folder import ModelFolder
from preproc.nmt.store.training_data import TrainedLines, has_dictionaries_of, possible_data_bins

# The corpora to score, by direction.
Texts = dict[Direction, list[EvalCorpus]]

ADVICE = (
    "score new text with --source and --reference, or score it regardless with --keep-overlap "
    "(in Python, keep_overlap=True)"
)
# Dictionaries that have this share of their tokens in common were likely made from one corpus.
SAME_CORPUS = 0.75


def without_trained_lines(texts: Texts, eval_set: EvalSet, models: Sequence[ModelFolder]) -> Texts:
    """Take out of a split the lines that any of the models was trained on.

    The user's own files stay whole, and such lines in them are only counted.
    """
    bins = [data for corpora in texts.values() if (data := corpora[0].data)]
    split, stays_whole = eval_set.split_name, not bins or eval_set.keep_overlap
    models = [*{model.path: model for model in models}.values()]
    known = {}
    for model in models:
        lines = known[model.path] = TrainedLines.of_model(model, *(data.folder for data in bins))
        record = model.description.trained_lines
        is_usable = lines is not None and (record is None or record.is_comparable)
        is_complete = lines is not None and lines.is_complete
        for data in () if stays_whole or (is_usable and is_complete) else bins:
            _refuse_if_changed(model, data, split, only_parent_unknown=is_usable)
        if not is_complete:
            whose = "the model that it was fine-tuned from" if lines else "it"
            note(f"{model.path} does not record the lines that {whose} was trained on")
    # A recipe with `keep_overlap` follows a published protocol, whose test lines all count for
    # the models that were trained on this very data-bin.
    work = None if stays_whole else work_folder_around(bins[0].folder)
    exempt = [
        model.path
        for model in models
        if work
        and work.manifest.keep_overlap
        and has_dictionaries_of(work.data_bin, model)
        and not any(_changed_files(model, data, split) for data in bins)
    ]

    def divided(direction: Direction, corpus: EvalCorpus) -> EvalCorpus:
        trained = {
            model.path: _trained_rows(lines, model.towards(direction, None), corpus.text)
            for model in models
            if (lines := known[model.path])
        }
        no_rows = np.zeros(len(corpus.text.references), bool)
        by_any = np.any([no_rows, *trained.values()], 0)
        by_exempt = np.any([no_rows, *(trained.get(path, no_rows) for path in exempt)], 0)
        scored = ~by_any | by_exempt | stays_whole
        return corpus._replace(
            text=corpus.text.selected(np.flatnonzero(scored).tolist()),
            left_out=corpus.text.selected(np.flatnonzero(~scored).tolist()),
            is_scored=scored.tolist(),
            trained_on={path: int(rows[scored].sum()) for path, rows in trained.items()},
        )

    texts = {
        direction: [divided(direction, corpus) for corpus in corpora]
        for direction, corpora in texts.items()
    }
    return _announced(texts, split if bins else "the text", models)


def _trained_rows(lines: TrainedLines, model: ModelFolder, text: EvalText) -> NDArray[np.bool_]:
    """For each row, whether training had its source or one of its references."""
    sides = [(model.codecs[stream], text.streams[stream]) for stream in model.direction.streams]
    sides += [(model.codecs[TARGET], references) for references in text.more_references]
    # Labels are no evidence, since many sentences have the same.
    matches = [
        lines.contain(side, side_lines) for side, side_lines in sides if not holds_labels(side.name)
    ]
    return np.asarray(np.any(matches, 0))


def _announced(texts: Texts, name: str, models: Sequence[ModelFolder]) -> Texts:
    """Report the trained lines in the text called `name`, and drop directions with no line left."""
    who = models[0].path if len(models) == 1 else "one of the models"
    left = {
        direction: corpora
        for direction, corpora in texts.items()
        if any(corpus.text.references for corpus in corpora)
    }
    if not left:
        raise PreprocError(f"{who} was trained on every line of {name}; {ADVICE}")
    for direction, corpora in texts.items():
        where = f"{name} for {direction}" if len(texts) > 1 else name
        total = sum(len(corpus.is_scored) for corpus in corpora)
        if count := total - sum(len(corpus.text.references) for corpus in corpora):
            warn(f"{count:,} of {total:,} lines of {where} are left out: {who} was trained on them")
        for path in corpora[0].trained_on:
            if count := sum(corpus.trained_on[path] for corpus in corpora):
                note(f"the scores of {where} include {count:,} lines that {path} was trained on")
    return left


def _refuse_if_changed(
    model: ModelFolder, data: DataBin, split: str, *, only_parent_unknown: bool
) -> None:
    """For a model whose training lines are not all known, refuse a split that was prepared anew.

    A new random split of the same corpus would hold former training lines. `only_parent_unknown`
    says that all that is missing are the lines of the model that this one was fine-tuned from.
    """
    if not (changed := _changed_files(model, data, split)):
        return
    was_trained_on = data.folder.resolve() in map(Path.resolve, possible_data_bins(model))
    is_suspect = not only_parent_unknown if was_trained_on else _is_of_same_corpus(model, data)
    if is_suspect:
        raise PreprocError(
            f"{split} may hold lines that {model.path} was trained on, as {data.folder} has "
            f"changed since ({changed[0]}) and no {TRAINED_LINES} can tell; {ADVICE}"
        )


def _is_of_same_corpus(model: ModelFolder, data: DataBin) -> bool:
    """Guess from the dictionaries whether the data was made from the model's training corpus."""
    side = model.towards(data.direction, None).sides[0]
    with suppress(OSError, PreprocError):
        ours, theirs = side.dictionary.tokens, data.read_dictionary(side.name).tokens
        # Data for fine-tuning begins with the model's ids, whatever its text is.
        is_inherited = theirs[: len(ours)] == ours
        return not is_inherited and len({*ours} & {*theirs}) >= SAME_CORPUS * len({*ours, *theirs})
    return False


def _changed_files(model: ModelFolder, data: DataBin, split: str) -> list[str]:
    """The names of the training files and the split's files that have changed since training.

    Files that were only added or deleted do no harm.
    """

    def key(name: str) -> str:
        """A file's name in this direction, as the data may have been prepared in the other."""
        source, target = data.direction
        return name.replace(f".{target}-{source}.", f".{source}-{target}.")

    stored = model.description.data | model.description.test_data
    before = {key(name): digest for name, digest in stored.items()}
    current = digests_of([data], [*sorted(data.splits("train")), split])
    if model.description.target_tags:  # training added those tags to the dictionaries
        current = {name: now for name, now in current.items() if name.endswith((".bin", ".idx"))}
    return [name for name, now in current.items() if before.get(key(name), now) != now]
