"""A model's scores on held-out text."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from preproc.messages import note, warn
from preproc.nmt.data.batches import Corpus
from preproc.nmt.data.codec import Codec
from preproc.nmt.inference.bleu import default_tokenizer, make_bleu, tokens_are_words
from preproc.nmt.inference.eval_set import EvalCorpus, EvalSet, EvalText
from preproc.nmt.inference.predictor import Hypothesis, Predictor
from preproc.nmt.inference.text_metrics import TextMetrics
from preproc.nmt.likelihood import Likelihood, measure, perplexity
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
    # Where the text has several corpora.
    by_corpus: dict[str, Scores]


def evaluate(
    predictor: Predictor, eval_set: EvalSet, search: Search, *, tokenizer: str | None = None
) -> Scores:
    """In one direction."""
    ((direction, corpora),) = eval_set.read(predictor.folder, only_one=True).items()
    predictor = predictor.towards(direction, None)
    metrics = metrics_for([predictor.folder], corpora, search, tokenizer)
    return score(predictor, corpora, search, metrics).scores


def metrics_for(
    folders: Sequence[ModelFolder],
    corpora: Sequence[EvalCorpus],
    search: Search,
    tokenizer: str | None,
) -> TextMetrics | None:
    """None for language models. Call it before the slow part, as a tokenizer may be missing."""
    if (text := EvalText.joined([each.text for each in corpora])).sources is None:
        if tokenizer or search != Search():
            warn("a language model is scored without a search or BLEU, so their options are unused")
        return None
    metrics = TextMetrics.of([folder.target for folder in folders], text, tokenizer)
    if (count := len(metrics.references)) > 1:
        note(f"BLEU and chrF use all {count} references, and the NLL uses the first")
    return metrics


def score(
    predictor: Predictor, corpora: Sequence[EvalCorpus], search: Search, metrics: TextMetrics | None
) -> Evaluation:
    """In the predictor's direction, each corpus with its tag, unless the model lacks that."""
    target, likelihoods = predictor.folder.target, []
    found: list[list[Hypothesis]] = []
    for _, tag, text in corpora:
        own = predictor.towards(
            predictor.folder.direction, tag if tag in target.known_tags else None
        )
        corpus = Corpus.of(*own.encode(text))
        splitter = Splitter(predictor.batch_tokens)
        likelihoods.append(measure(own.model, corpus, np.arange(len(corpus)), splitter))
        found.append(own.translate_all(text.sources, search) if text.sources and metrics else [])

    def scores_of(chosen: slice) -> Scores:
        text, parts = EvalText.joined([each.text for each in corpora[chosen]]), likelihoods[chosen]
        own = Likelihood(sum(it.total for it in parts), sum(it.tokens for it in parts))
        scores = Scores(own.nll, perplexity(own.nll), len(text.references), own.tokens)
        if metrics is None:
            return scores
        return _with_text_scores(
            scores, [*chain(*found[chosen])], text, target, metrics.on(target, text)
        )

    several = corpora if len(corpora) > 1 else ()
    by_corpus = {each.name: scores_of(slice(at, at + 1)) for at, each in enumerate(several)}
    return Evaluation(scores_of(slice(None)), [best.text for best in chain(*found)], by_corpus)


def _with_text_scores(
    scores: Scores, found: list[Hypothesis], text: EvalText, target: Codec, metrics: TextMetrics
) -> Scores:
    translations = [best.text for best in found]
    tokens = target.preprocessing.to_tokens([" ".join(it.subwords) for it in found], target.name)
    references = [*map(target.tokenize, [text.references, *text.more_references])]
    by_script = default_tokenizer(target.name, metrics.references[0])
    tokenized_bleu = make_bleu("none" if tokens_are_words(references[0]) else by_script)
    return replace(
        scores,
        bleu=metrics.score("bleu", translations),
        chrf=metrics.score("chrf", translations),
        tokenized_bleu=tokenized_bleu.corpus_score(tokens, references).score,
        signature=metrics.signature("bleu"),
        chrf_signature=metrics.signature("chrf"),
    )
