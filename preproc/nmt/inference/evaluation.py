"""A model's scores on held-out text."""

from dataclasses import asdict, dataclass, replace

import numpy as np

from preproc.errors import import_extra
from preproc.messages import note, warn
from preproc.nmt.data.batches import Corpus
from preproc.nmt.inference.bleu import default_tokenizer, make_bleu, tokens_are_words
from preproc.nmt.inference.eval_set import EvalText
from preproc.nmt.inference.predictor import Predictor
from preproc.nmt.likelihood import measure, perplexity
from preproc.nmt.memory import Splitter
from preproc.nmt.search.requests import Search
from preproc.progress import Progress

LINES_AT_A_TIME = 1000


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


def evaluate(
    predictor: Predictor, text: EvalText, search: Search, *, tokenizer: str | None = None
) -> Scores:
    target = predictor.folder.target
    if text.sources is None:
        if tokenizer or search != Search():
            warn("a language model is scored without a search or BLEU, so their options are unused")
        return _likelihood(predictor, text)

    all_references = [text.references, *text.more_references]
    reference_tokens = list(map(target.tokenize, all_references))
    references = all_references if target.takes_raw_text else reference_tokens
    # A model that was taught lower case alone is not marked down for it. The signature says so.
    caseless = target.preprocessing.lowercases(target.name)
    # Before the slow part, as a tokenizer may be missing.
    fitting = default_tokenizer(target.name, references[0])
    bleu = make_bleu(fitting if tokenizer is None else tokenizer, lowercase=caseless)
    tokenized_bleu = make_bleu("none" if tokens_are_words(reference_tokens[0]) else fitting)
    chrf = import_extra("sacrebleu.metrics", "train").CHRF(lowercase=caseless)
    if text.more_references:
        note(f"BLEU and chrF use all {len(references)} references, and the NLL uses the first")

    likelihood = _likelihood(predictor, text)
    outputs: list[list[int]] = []
    with Progress("translate", len(text.sources), "line") as bar:
        for start in range(0, len(text.sources), LINES_AT_A_TIME):
            lines = text.sources[start : start + LINES_AT_A_TIME]
            outputs += [best.ids for best, *_ in predictor.translate(lines, search, start)]
            bar.update(len(lines))
    translations = target.to_text(outputs)
    return replace(
        likelihood,
        bleu=bleu.corpus_score(translations, references).score,
        chrf=chrf.corpus_score(translations, references).score,
        tokenized_bleu=tokenized_bleu.corpus_score(
            target.to_tokens(outputs), reference_tokens
        ).score,
        signature=str(bleu.get_signature()),
        chrf_signature=str(chrf.get_signature()),
    )


def _likelihood(predictor: Predictor, text: EvalText) -> Scores:
    corpus = Corpus.of(*predictor.encode(text))
    splitter = Splitter(predictor.batch_tokens)
    found = measure(predictor.model, corpus, np.arange(len(corpus)), splitter)
    return Scores(found.nll, perplexity(found.nll), len(corpus), found.tokens)
