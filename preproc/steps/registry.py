"""The built-in kinds of step. A kind's module is imported when a recipe names it."""

import importlib

from preproc.steps.interface import Step

KINDS = {
    "lowercase": "lines.lowercase.Lowercase",
    "remove-non-printing": "lines.remove_non_printing.RemoveNonPrinting",
    "normalize": "lines.normalize.Normalize",
    "replace": "lines.replace.Replace",
    "tokenize": "lines.tokenize.Tokenize",
    "truecase": "lines.truecase.Truecase",
    "bpe": "lines.bpe.Bpe",
    "sentencepiece": "lines.sentencepiece.SentencePiece",
    "drop": "filters.drop.Drop",
    "clean": "filters.clean.Clean",
    "hold-out": "hold_out.HoldOut",
    "parse": "parse.Parse",
    "spans": "spans.Spans",
}


def step_class(kind: str) -> type[Step]:
    module, _, name = KINDS[kind].rpartition(".")
    found: type[Step] = getattr(importlib.import_module(f"preproc.steps.{module}"), name)
    return found
