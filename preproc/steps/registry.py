"""The built-in kinds of step. A kind's module is imported when a recipe names it."""

import importlib
from collections.abc import Sequence

from preproc.steps.interfaces.filter import FilterStep
from preproc.steps.interfaces.scorer import Scorer
from preproc.steps.interfaces.step import Step

KINDS = {
    "repair": "lines.repair.Repair",
    "split-sentences": "split_sentences.SplitSentences",
    "lowercase": "lines.lowercase.Lowercase",
    "remove-non-printing": "lines.remove_non_printing.RemoveNonPrinting",
    "normalize": "lines.normalize.Normalize",
    "replace": "lines.replace.Replace",
    "tokenize": "lines.tokenize.Tokenize",
    "truecase": "lines.truecase.Truecase",
    "bpe": "lines.bpe.Bpe",
    "sentencepiece": "lines.sentencepiece.Sentencepiece",
    "command": "lines.command.Command",
    "drop": "filters.drop.Drop",
    "clean": "filters.clean.Clean",
    "score": "filters.score.Score",
    "threshold": "filters.threshold.Threshold",
    "hold-out": "hold_out.HoldOut",
    "parse": "parse.Parse",
    "spans": "spans.Spans",
}
# A recipe names a plug-in by its function, and a pipeline stores it under this tag.
STORED_KINDS = KINDS | {"plugin": "plugins.steps.PluginStep"}


def step_class(kind: str) -> type[Step]:
    module, _, name = STORED_KINDS[kind].rpartition(".")
    cls: type[Step] = getattr(importlib.import_module(f"preproc.steps.{module}"), name)
    return cls


def overlap_filter(held_out: Sequence[str]) -> FilterStep:
    """The filter that keeps the lines of these valid and test sets out of training."""
    from preproc.steps.filters.implied import HeldOutOverlap

    return HeldOutOverlap(held_out=(*held_out,))


def default_scorer(splits: Sequence[str]) -> Scorer:
    """The step that scores these splits if a filter needs scores and the recipe gives none."""
    from preproc.steps.filters.score import Score

    return Score(splits=(*splits,))


def score_filter(scorer: Scorer, column: str, splits: Sequence[str]) -> FilterStep:
    """The step that applies a scorer's limits to the column that it wrote in these splits."""
    from preproc.steps.filters.implied import ScoreLimits

    return ScoreLimits(
        splits=(*splits,),
        corpora=scorer.corpora,
        column=column,
        min_score=scorer.min_score,
        keep_best=scorer.keep_best,
    )
