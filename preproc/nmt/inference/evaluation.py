"""A model's scores on held-out text."""

from dataclasses import asdict, dataclass

import numpy as np

from preproc.errors import import_extra
from preproc.nmt.data.batches import Corpus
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


def evaluate(predictor: Predictor, text: EvalText, search: Search) -> Scores:
    corpus = Corpus.of(*predictor.encode(text))
    found = measure(
        predictor.model, corpus, np.arange(len(corpus)), Splitter(predictor.batch_tokens)
    )
    likelihood = (found.nll, perplexity(found.nll), len(corpus), found.tokens)
    if text.sources is None:
        return Scores(*likelihood)

    metrics = import_extra("sacrebleu.metrics", "train")
    outputs: list[list[int]] = []
    with Progress("translate", len(corpus), "line") as bar:
        for start in range(0, len(corpus), LINES_AT_A_TIME):
            lines = text.sources[start : start + LINES_AT_A_TIME]
            outputs += [best.ids for best, *_ in predictor.translate(lines, search, start)]
            bar.update(len(lines))

    target = predictor.folder.target
    translations, reference_tokens = target.to_text(outputs), target.tokenize(text.references)
    references = [text.references if target.takes_raw_text else reference_tokens]
    # A model that was taught lower case alone is not marked down for it. The signature says so.
    caseless = target.preprocessing.lowercases(target.name)
    bleu = metrics.BLEU(lowercase=caseless, force=True, tokenize=_bleu_tokenizer(target.name))
    chrf = metrics.CHRF(lowercase=caseless)
    tokenized = metrics.BLEU(tokenize="none", force=True).corpus_score(
        target.to_tokens(outputs), [reference_tokens]
    )
    return Scores(
        *likelihood,
        bleu=bleu.corpus_score(translations, references).score,
        chrf=chrf.corpus_score(translations, references).score,
        tokenized_bleu=tokenized.score,
        signature=str(bleu.get_signature()),
        chrf_signature=str(chrf.get_signature()),
    )


def _bleu_tokenizer(language: str) -> str:
    if language.endswith("_spans"):
        return "none"
    # sacreBLEU's own choice for Japanese and Korean needs MeCab, which is a further install.
    return {"zh": "zh", "ja": "char", "ko": "char"}.get(language.partition("-")[0].lower(), "13a")
