"""A model's scores on held-out text."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

import numpy as np

from preproc.messages import note, warn
from preproc.nmt.data.batches import Corpus
from preproc.nmt.inference.bleu import default_tokenizer, make_bleu, tokens_are_words
from preproc.nmt.inference.eval_set import EvalText
from preproc.nmt.inference.predictor import Predictor
from preproc.nmt.inference.text_metrics import TextMetrics
from preproc.nmt.likelihood import measure, perplexity
from preproc.nmt.memory import Splitter
from preproc.nmt.search.requests import Search
from preproc.nmt.store.model_folder import ModelFolder


@dataclass(frozen=True)
class Scores:
    """A language model has no BLEU or chrF, so those are None."""

    nll: float
    ppl: float
    sentences: int
    tokens: int
    bleu: float | None = None
    chrf: float | None = None
    tokenized_bleu: float | None = None
    signature: str | None = None
    chrf_signature: str | None = None

    def __str__(self) -> str:
        shown = asdict(self) | {"nll": f"{self.nll:.4f}"}
        return "\n".join(
            f"{name:<16}{value:.2f}" if isinstance(value, float) else f"{name:<16}{value}"
            for name, value in shown.items()
            if value is not None
        )


class Evaluation(NamedTuple):
    scores: Scores
    translations: list[str]


def evaluate(
    predictor: Predictor, text: EvalText, search: Search, *, tokenizer: str | None = None
) -> Scores:
    metrics = metrics_for([predictor.folder], text, search, tokenizer)
    return score(predictor, text, search, metrics).scores


def metrics_for(
    folders: Sequence[ModelFolder], text: EvalText, search: Search, tokenizer: str | None
) -> TextMetrics | None:
    """None for language models. Call it before the slow part, as a tokenizer may be missing."""
    if text.sources is None:
        if tokenizer or search != Search():
            warn("a language model is scored without a search or BLEU, so their options are unused")
        return None
    metrics = TextMetrics.of([folder.target for folder in folders], text, tokenizer)
    if (count := len(metrics.references)) > 1:
        note(f"BLEU and chrF use all {count} references, and the NLL uses the first")
    return metrics


def score(
    predictor: Predictor, text: EvalText, search: Search, metrics: TextMetrics | None
) -> Evaluation:
    likelihood, target = _likelihood(predictor, text), predictor.folder.target
    if text.sources is None or metrics is None:
        return Evaluation(likelihood, [])
    found = predictor.translate_all(text.sources, search)
    translations = [best.text for best in found]
    tokens = target.preprocessing.to_tokens([" ".join(it.subwords) for it in found], target.name)
    references = [*map(target.tokenize, [text.references, *text.more_references])]
    by_script = default_tokenizer(target.name, metrics.references[0])
    tokenized_bleu = make_bleu("none" if tokens_are_words(references[0]) else by_script)
    scores = replace(
        likelihood,
        bleu=metrics.score("bleu", translations),
        chrf=metrics.score("chrf", translations),
        tokenized_bleu=tokenized_bleu.corpus_score(tokens, references).score,
        signature=metrics.signature("bleu"),
        chrf_signature=metrics.signature("chrf"),
    )
    return Evaluation(scores, translations)


def _likelihood(predictor: Predictor, text: EvalText) -> Scores:
    corpus = Corpus.of(*predictor.encode(text))
    splitter = Splitter(predictor.batch_tokens)
    found = measure(predictor.model, corpus, np.arange(len(corpus)), splitter)
    return Scores(found.nll, perplexity(found.nll), len(corpus), found.tokens)
