"""A model's scores on held-out text."""

import math
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from preproc.dataset.mixture import Direction, listed
from preproc.dataset.streams import SPANS, TARGET, holds_labels
from preproc.errors import PreprocError
from preproc.messages import note, warn
from preproc.nmt.data.batches import Corpus
from preproc.nmt.data.codec import Codec
from preproc.nmt.evaluation.eval_set import EvalCorpus, EvalSet, EvalText
from preproc.nmt.evaluation.likelihood import Likelihood, measure
from preproc.nmt.evaluation.overlap import Texts, without_trained_lines
from preproc.nmt.evaluation.text_metrics import (
    TextMetrics,
    default_tokenizer,
    make_bleu,
    span_accuracy,
    tokens_are_words,
)
from preproc.nmt.inference.predictor import Hypothesis, Predictor
from preproc.nmt.memory import Splitter
from preproc.nmt.search.requests import Search
from preproc.nmt.store.metrics import perplexity
from preproc.nmt.store.model_folder import ModelFolder

WITH_SPANS = "the valid and test sets of SynST's own work folder have them, which --workdir chooses"
# The fields of `Scores` that are printed only if they are not 0.
OVERLAP = "left_out", "trained_on"


@dataclass(frozen=True)
class Scores:
    """A model's scores on some text.

    What does not apply is None: BLEU and chrF for a language model, and chrF for labels.
    """

    # The NLL and the perplexity are NaN for SynST on text that has no spans.
    nll: float
    ppl: float
    sentences: int
    tokens: int
    bleu: float | None = None
    chrf: float | None = None
    tokenized_bleu: float | None = None
    signature: str | None = None
    chrf_signature: str | None = None
    # How many lines were not scored, because a model was trained on them.
    left_out: int = 0
    # How many of `sentences` this model was trained on. None if its training lines are unknown.
    trained_on: int | None = None

    def __str__(self) -> str:
        def shown(name: str, value: object) -> str:
            digits = ".4f" if name.endswith("nll") else ".2f"
            return f"{name:<16}{format(value, digits) if isinstance(value, float) else value}"

        figures = [
            (name, value)
            for name, value in asdict(self).items()
            if is_known(value) and (value or name not in OVERLAP)
        ]
        texts_last = sorted(figures, key=lambda figure: isinstance(figure[1], str))
        return "\n".join(shown(name, value) for name, value in texts_last)


@dataclass(frozen=True)
class SpanScores(Scores):
    """The scores of a model that predicts spans, on text that has them."""

    span_nll: float | None = None
    token_nll: float | None = None
    span_f1: float | None = None
    span_exact: float | None = None
    # True if the translations are from the references' spans, so that they are an upper bound.
    gold_spans: bool | None = None


def is_known(figure: object) -> bool:
    return figure is not None and not (isinstance(figure, float) and math.isnan(figure))


class Evaluation(NamedTuple):
    scores: Scores
    translations: list[str]
    # Each corpus's scores, if the text has several.
    by_corpus: dict[str, Scores]
    # The translations of every line, scored or not, if they were asked for.
    whole: list[str]


def evaluate(
    predictor: Predictor,
    eval_set: EvalSet,
    search: Search,
    *,
    tokenizer: str | None = None,
    gold_spans: bool = False,
) -> Scores:
    """Read the text of `eval_set` for one direction, and return the model's scores on it."""
    texts, metrics = texts_to_score(
        [predictor.folder], eval_set, search, tokenizer, only_one=True, gold_spans=gold_spans
    )
    ((direction, corpora),) = texts.items()
    predictor = predictor.towards(direction, None)
    return score(predictor, corpora, search, metrics[direction], gold_spans=gold_spans).scores


def texts_to_score(
    folders: Sequence[ModelFolder],
    eval_set: EvalSet,
    search: Search,
    tokenizer: str | None,
    *,
    only_one: bool,
    gold_spans: bool,
) -> tuple[Texts, dict[Direction, TextMetrics | None]]:
    """The corpora and the metrics of each direction, or of `only_one`, for all of these models.

    Whatever can be refused is refused here, before any text is translated.
    """
    texts = eval_set.read(folders[0], only_one=only_one, others=folders[1:])
    _check_comparable(folders, texts)
    texts = without_trained_lines(texts, eval_set, folders)
    metrics = {
        direction: _metrics_for(
            [folder.towards(direction, None) for folder in folders], corpora, search, tokenizer
        )
        for direction, corpora in texts.items()
    }
    for corpora in texts.values() if gold_spans else ():
        _check_gold_spans(folders, corpora, search)
    return texts, metrics


def _check_comparable(folders: Sequence[ModelFolder], directions: Collection[Direction]) -> None:
    """Refuse models that lack one of the `directions`, or take other input than the first."""

    def task(folder: ModelFolder) -> str:
        takes = "raw text" if folder.target.takes_raw_text else "subwords"
        return f"{folder.path} ({listed(folder.description.directions)}, on {takes})"

    first, *others = folders
    for other in others:
        shared = [
            direction for direction in directions if direction in other.description.directions
        ]
        if (
            len(shared) < len(directions)
            or other.target.takes_raw_text != first.target.takes_raw_text
        ):
            has_some = 0 < len(shared) < len(directions)
            remedy = "; choose a direction with --from and --to" if has_some else ""
            raise PreprocError(f"cannot compare {task(first)} with {task(other)}{remedy}")


def _check_gold_spans(
    folders: Sequence[ModelFolder], corpora: Sequence[EvalCorpus], search: Search
) -> None:
    if not any(SPANS in folder.codecs for folder in folders):
        first = folders[0]
        raise PreprocError(f"--gold-spans is for SynST, and {first.path} is {first.kind.title}")
    if SPANS not in corpora[0].text.streams:
        raise PreprocError(f"--gold-spans needs the references' spans; {WITH_SPANS}")
    if search != Search() and all(SPANS in folder.codecs for folder in folders):
        warn("with --gold-spans there is no search, so its options are unused")


def _metrics_for(
    folders: Sequence[ModelFolder],
    corpora: Sequence[EvalCorpus],
    search: Search,
    tokenizer: str | None,
) -> TextMetrics | None:
    """BLEU and chrF for these models and this text, or None for language models."""
    if not folders[0].translates:
        if tokenizer or search != Search():
            warn("a language model is scored without a search or BLEU, so their options are unused")
        return None
    text = EvalText.joined([corpus.text for corpus in corpora])
    metrics = TextMetrics.of([folder.target for folder in folders], text, tokenizer)
    if (count := len(metrics.references)) > 1:
        note(f"BLEU and chrF use all {count} references, and the NLL uses the first")
    return metrics


def score(
    predictor: Predictor,
    corpora: Sequence[EvalCorpus],
    search: Search,
    metrics: TextMetrics | None,
    *,
    gold_spans: bool = False,
    translate_left_out: bool = False,
) -> Evaluation:
    """Score the corpora in the predictor's direction, each with its tag if the model knows that.

    With `translate_left_out`, the translations line up with the whole split.
    """
    folder, model, target = predictor.folder, predictor.model, predictor.folder.target
    is_gold = gold_spans and SPANS in folder.codecs
    tags = [tag if tag in target.known_tags else None for _, tag, *_ in corpora]
    predictors = [predictor.towards(folder.direction, tag) for tag in tags]
    encoded = [
        corpus.text.encoded(steered.folder)
        for corpus, steered in zip(corpora, predictors, strict=True)
    ]
    if problem := lack_of(predictor, encoded):
        if is_gold:
            raise PreprocError(f"--gold-spans: {problem}")
        note(f"{folder.path} gets no NLL or span scores: {problem}")
    likelihoods: list[Likelihood] = []
    hypotheses: list[list[Hypothesis]] = []
    for steered, streams, (_, _, text, *_) in zip(predictors, encoded, corpora, strict=True):
        corpus, splitter = Corpus.of(streams), Splitter(predictor.batch_tokens)
        rows = np.arange(0 if problem else len(corpus))
        likelihoods.append(measure(model, corpus, rows, splitter, shown=not problem))
        gold = [
            {stream: streams[stream][row] for stream in (TARGET, SPANS)} for row in rows if is_gold
        ]
        hypotheses.append(steered.translate_all(text.sources, search, gold=gold) if metrics else [])

    def scores_of(chosen: slice) -> Scores:
        text = EvalText.joined([corpus.text for corpus in corpora[chosen]])
        likelihood = Likelihood.added(model.losses, likelihoods[chosen])
        tokens = (
            sum(len(ids) for streams in encoded[chosen] for ids in streams[TARGET])
            if problem
            else likelihood.tokens
        )
        counts = [
            corpus.trained_on[folder.path]
            for corpus in corpora[chosen]
            if folder.path in corpus.trained_on
        ]
        scores = Scores(
            likelihood.nll,
            perplexity(likelihood.nll),
            len(text.references),
            tokens,
            left_out=sum(corpus.is_scored.count(False) for corpus in corpora[chosen]),
            trained_on=sum(counts) if counts else None,
        )
        if metrics is None:
            return scores
        best = [*chain(*hypotheses[chosen])]
        scores = _with_text_scores(scores, best, text, target, metrics.on(target, text))
        if problem or not (of_spans := _span_scores(folder, best, text)):
            return scores
        figures: dict[str, Any] = asdict(scores) | likelihood.by_loss | of_spans
        return SpanScores(**figures, gold_spans=is_gold or None)

    several = corpora if len(corpora) > 1 else ()
    by_corpus = {
        corpus.name: scores_of(slice(at, at + 1))
        for at, corpus in enumerate(several)
        if corpus.text.references
    }
    translations = [best.text for best in chain(*hypotheses)]
    whole = _with_left_out(translations, predictors, corpora, search) if translate_left_out else []
    return Evaluation(scores_of(slice(None)), translations, by_corpus, whole)


def _with_left_out(
    translations: Sequence[str],
    predictors: Sequence[Predictor],
    corpora: Sequence[EvalCorpus],
    search: Search,
) -> list[str]:
    """Translate the lines that were not scored too, and return all in the split's order."""
    whole, scored = [], iter(translations)
    for predictor, corpus in zip(predictors, corpora, strict=True):
        sources = corpus.left_out.sources if corpus.left_out else []
        others = (best.text for best in predictor.translate_all(sources, search, shown=False))
        whole += [next(scored if is_scored else others) for is_scored in corpus.is_scored]
    return whole


def lack_of(predictor: Predictor, corpora: Sequence[dict[str, list[list[int]]]]) -> str | None:
    """Why the model cannot read these references, if it cannot."""
    if missing := [stream for stream in predictor.model.streams if stream not in corpora[0]]:
        return f"the references have no {missing[0]}; {WITH_SPANS}"
    faults = (predictor.model.fault_of(Corpus.of(streams)) for streams in corpora)
    return next(filter(None, faults), None)


def _span_scores(
    folder: ModelFolder, hypotheses: list[Hypothesis], text: EvalText
) -> dict[str, float]:
    if SPANS in folder.codecs:
        predicted, true = (
            [[label for label, _ in best.spans] for best in hypotheses],
            text.streams[SPANS],
        )
    elif holds_labels(folder.target.name):
        predicted, true = [best.subwords for best in hypotheses], text.references
    else:
        return {}
    return span_accuracy(predicted, [line.split() for line in true])


def _with_text_scores(
    scores: Scores,
    hypotheses: list[Hypothesis],
    text: EvalText,
    target: Codec,
    metrics: TextMetrics,
) -> Scores:
    translations = [best.text for best in hypotheses]
    tokens = target.preprocessing.to_tokens(
        [" ".join(best.subwords) for best in hypotheses], target.name
    )
    references = [*map(target.tokenize, [text.references, *text.more_references])]
    by_script = default_tokenizer(target.name, metrics.references[0])
    tokenized_bleu = make_bleu("none" if tokens_are_words(references[0]) else by_script)
    has_chrf = "chrf" in metrics.metrics
    return replace(
        scores,
        bleu=metrics.score("bleu", translations),
        chrf=metrics.score("chrf", translations) if has_chrf else None,
        tokenized_bleu=tokenized_bleu.corpus_score(tokens, references).score,
        signature=metrics.signature("bleu"),
        chrf_signature=metrics.signature("chrf") if has_chrf else None,
    )
