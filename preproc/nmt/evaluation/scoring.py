"""Scoring one model on held-out text: its NLL, and the BLEU and chrF of its translations."""

import math
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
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
    # The subwords of the references, each line's </s> included.
    tokens: int
    bleu: float | None = None
    chrf: float | None = None
    # BLEU on the model's own tokenization, as older papers report it.
    tokenized_bleu: float | None = None
    # sacreBLEU's signatures of `bleu` and of `chrf`.
    signature: str | None = None
    chrf_signature: str | None = None
    # How many lines were not scored, because a model was trained on them.
    left_out: int = 0
    # How many of `sentences` this model was trained on. None if its training lines are unknown.
    trained_on: int | None = None

    def __str__(self) -> str:
        figures = {
            name: f"{value:.{4 if name.endswith('nll') else 2}f}"
            if isinstance(value, float)
            else value
            for name, value in asdict(self).items()
            if is_known(value) and (value or name not in OVERLAP)
        }
        signatures_last = sorted(figures, key=lambda name: name.endswith("signature"))
        return "\n".join(f"{name:<16}{figures[name]}" for name in signatures_last)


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
    """The result of `score`: one model in one direction."""

    scores: Scores
    # The translations of the lines that were scored.
    translations: list[str]
    # Each corpus's scores, if the text has several.
    by_corpus: dict[str, Scores]
    # With `translate_left_out`, the translations of all lines, scored or not.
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
    return score(
        predictor.towards(direction, None),
        corpora,
        search,
        metrics[direction],
        gold_spans=gold_spans,
    ).scores


def texts_to_score(
    folders: Sequence[ModelFolder],
    eval_set: EvalSet,
    search: Search,
    tokenizer: str | None,
    *,
    only_one: bool,
    gold_spans: bool,
) -> tuple[Texts, dict[Direction, TextMetrics | None]]:
    """Read the text on which all these models are scored, and set up each direction's metrics.

    `only_one` refuses more than one direction. All that can be refused is refused here, before
    any text is translated. Language models get None for their metrics.
    """
    first, *others = folders
    texts = eval_set.read(first, only_one=only_one, others=others)
    for other in others:
        _check_comparable(first, other, texts)
    texts = without_trained_lines(texts, eval_set, folders)
    if not first.translates and (tokenizer or search != Search()):
        warn("a language model is scored without a search or BLEU, so their options are unused")
    metrics: dict[Direction, TextMetrics | None] = dict.fromkeys(texts)
    for direction, corpora in texts.items():
        text = EvalText.joined([corpus.text for corpus in corpora])
        if first.translates:
            targets = [folder.towards(direction, None).target for folder in folders]
            metrics[direction] = TextMetrics.of(targets, text, tokenizer)
        if more := len(text.more_references):
            note(f"BLEU and chrF use all {more + 1} references, and the NLL uses the first")
        if gold_spans:
            _check_gold_spans(folders, text, search)
    return texts, metrics


def _check_comparable(
    first: ModelFolder, other: ModelFolder, directions: Collection[Direction]
) -> None:
    """Refuse a model that lacks one of the `directions`, or takes other input than the first."""

    def described(folder: ModelFolder) -> str:
        takes = "raw text" if folder.target.takes_raw_text else "subwords"
        return f"{folder.path} ({listed(folder.description.directions)}, on {takes})"

    shared = len(other.description.directions.keys() & directions)
    if shared < len(directions) or other.target.takes_raw_text != first.target.takes_raw_text:
        remedy = "; choose a direction with --from and --to" if 0 < shared < len(directions) else ""
        raise PreprocError(f"cannot compare {described(first)} with {described(other)}{remedy}")


def _check_gold_spans(folders: Sequence[ModelFolder], text: EvalText, search: Search) -> None:
    if not any(SPANS in folder.codecs for folder in folders):
        raise PreprocError(
            f"--gold-spans is for SynST, and {folders[0].path} is {folders[0].kind.title}"
        )
    if SPANS not in text.streams:
        raise PreprocError(f"--gold-spans needs the references' spans; {WITH_SPANS}")
    if search != Search() and all(SPANS in folder.codecs for folder in folders):
        warn("with --gold-spans there is no search, so its options are unused")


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

    `metrics` is None for a language model. With `gold_spans`, SynST is given the references' spans.
    `translate_left_out` also translates the lines that are not scored, for `Evaluation.whole`.
    """
    folder, model, target = predictor.folder, predictor.model, predictor.folder.target
    is_gold = gold_spans and SPANS in folder.codecs
    predictors = [
        predictor.towards(folder.direction, corpus.tag if corpus.tag in target.known_tags else None)
        for corpus in corpora
    ]
    encoded = [
        corpus.text.encoded(tagged.folder)
        for corpus, tagged in zip(corpora, predictors, strict=True)
    ]
    if problem := lack_of(predictor, encoded):
        if is_gold:
            raise PreprocError(f"--gold-spans: {problem}")
        note(f"{folder.path} gets no NLL or span scores: {problem}")
    likelihoods, hypotheses, whole = [], [], []
    for corpus, tagged, ids in zip(corpora, predictors, encoded, strict=True):
        rows = np.arange(0 if problem else len(ids[TARGET]))
        likelihoods.append(
            measure(model, Corpus.of(ids), rows, Splitter(tagged.batch_tokens), shown=not problem)
        )
        gold = [{stream: ids[stream][row] for stream in (TARGET, SPANS)} for row in rows if is_gold]
        hypotheses.append(
            tagged.translate_all(corpus.text.sources, search, gold=gold) if metrics else []
        )
        if translate_left_out and corpus.left_out:
            scored = iter(hypotheses[-1])
            others = iter(tagged.translate_all(corpus.left_out.sources, search, shown=False))
            whole += [next(scored if is_scored else others).text for is_scored in corpus.is_scored]

    def scores_of(chosen: slice) -> Scores:
        """The scores of some of the corpora, taken as one text."""
        text = EvalText.joined([corpus.text for corpus in corpora[chosen]])
        likelihood = Likelihood.added(model.losses, (part.figures for part in likelihoods[chosen]))
        tokens = sum(len(line) for ids in encoded[chosen] for line in ids[TARGET])
        trained_on = [corpus.trained_on.get(folder.path) for corpus in corpora[chosen]]
        figures: dict[str, Any] = {
            "nll": likelihood.nll,
            "ppl": perplexity(likelihood.nll),
            "sentences": len(text.references),
            "tokens": tokens if problem else likelihood.tokens,
            "left_out": sum(corpus.is_scored.count(False) for corpus in corpora[chosen]),
            "trained_on": None if None in trained_on else sum(filter(None, trained_on)),
        }
        if metrics is None:
            return Scores(**figures)
        best, metrics_here = [*chain(*hypotheses[chosen])], metrics.on(target, text)
        figures |= metrics_here.figures([hypothesis.text for hypothesis in best])
        figures["tokenized_bleu"] = _tokenized_bleu(best, text, target, metrics_here)
        if problem or not (of_spans := _span_scores(folder, best, text)):
            return Scores(**figures)
        return SpanScores(
            **{**figures, **likelihood.by_loss, **of_spans}, gold_spans=is_gold or None
        )

    by_corpus = {
        corpus.name: scores_of(slice(index, index + 1))
        for index, corpus in enumerate(corpora)
        if len(corpora) > 1 and corpus.text.references
    }
    translations = [hypothesis.text for hypothesis in chain(*hypotheses)]
    return Evaluation(scores_of(slice(None)), translations, by_corpus, whole)


def lack_of(predictor: Predictor, corpora: Sequence[dict[str, list[list[int]]]]) -> str | None:
    """Why the model can give no NLL for these corpora of ids, or None if it can."""
    if missing := [stream for stream in predictor.model.streams if stream not in corpora[0]]:
        return f"the references have no {missing[0]}; {WITH_SPANS}"
    faults = (predictor.model.fault_of(Corpus.of(streams)) for streams in corpora)
    return next(filter(None, faults), None)


def _span_scores(
    folder: ModelFolder, hypotheses: list[Hypothesis], text: EvalText
) -> dict[str, float]:
    """Span accuracy, for SynST or for a model whose target is labels. Empty for other models."""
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


def _tokenized_bleu(
    hypotheses: list[Hypothesis], text: EvalText, target: Codec, metrics: TextMetrics
) -> float:
    """BLEU on the model's tokens. If they are not words, as in Thai, sacreBLEU splits them."""
    tokens = target.preprocessing.to_tokens(
        [" ".join(best.subwords) for best in hypotheses], target.name
    )
    references = [*map(target.tokenize, [text.references, *text.more_references])]
    are_words = tokens_are_words(references[0])
    tokenizer = "none" if are_words else default_tokenizer(target.name, metrics.references[0])
    return float(make_bleu(tokenizer).corpus_score(tokens, references).score)
