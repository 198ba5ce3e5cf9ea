"""A model's scores on each validation set and on all together, and a few outputs to read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from preproc.messages import note
from preproc.nmt.data.batches import Corpus
from preproc.nmt.inference.eval_set import EvalText
from preproc.nmt.inference.predictor import Predictor
from preproc.nmt.inference.text_metrics import TextMetrics
from preproc.nmt.likelihood import Likelihood, measure, perplexity
from preproc.nmt.memory import Splitter
from preproc.nmt.models.transformer import Transformer
from preproc.nmt.search.decoder import Decoder, translation_request
from preproc.nmt.search.requests import Request, Search
from preproc.nmt.settings import Metric, TrainingSettings
from preproc.nmt.store.metrics import ALL_SETS, Row
from preproc.nmt.store.model_folder import ModelFolder
from preproc.nmt.store.scores import Measured, described
from preproc.nmt.training.ranks import Ranks
from preproc.nmt.training.sinks import Sinks

LONGEST_SAMPLE = 100


class ValidationData(NamedTuple):
    # By split.
    corpora: dict[str, Corpus]
    # The same sets as text, if BLEU or chrF is wanted, and the folder whose steps it is for.
    texts: dict[str, EvalText]
    folder: ModelFolder


@dataclass(frozen=True, kw_only=True)
class Validator:
    model: Transformer
    data: ValidationData
    # For the samples.
    folder: ModelFolder
    settings: TrainingSettings
    splitter: Splitter
    ranks: Ranks
    sinks: Sinks

    def measure(self, metrics: Sequence[Metric]) -> dict[str, Measured]:
        """The NLL and these metrics of each set, and of all as one. Every rank gets the same."""
        parts = {name: self._likelihood(corpus) for name, corpus in self.data.corpora.items()}
        total, tokens = (
            sum(getattr(it, key) for it in parts.values()) for key in ("total", "tokens")
        )
        parts[ALL_SETS] = Likelihood(total, tokens)
        found: dict[str, Measured] = {name: {"nll": part.nll} for name, part in parts.items()}
        wanted = [metric for metric in metrics if metric != "nll"]
        # A model that has diverged cannot translate.
        if wanted and math.isfinite(parts[ALL_SETS].nll):
            outputs = {name: self._translate(text) for name, text in self.data.texts.items()}
            texts = dict(self.data.texts)
            if len(texts) > 1:
                texts[ALL_SETS] = EvalText.joined([*texts.values()])
                outputs[ALL_SETS] = [*chain(*outputs.values())]
            for name, text in texts.items():
                scorer = TextMetrics.of([self.data.folder.target], text)
                found[name] |= {metric: scorer.score(metric, outputs[name]) for metric in wanted}
            found[ALL_SETS] = found[name]
        return found

    def validate(self, step: int, epoch: int) -> Measured:
        """Measure and log. Return the scores of all sets as one."""
        found = self.measure(self.settings.translation_metrics)
        together = found[ALL_SETS]
        if self.data.corpora and self.ranks.is_first:
            nll, several = together["nll"], len(self.data.corpora) > 1
            self.sinks.write("val", step, [{"epoch": epoch, "nll": nll, "ppl": perplexity(nll)}])
            names = [*self.data.corpora, *[ALL_SETS] * several]
            self.sinks.write("scores", step, [_row(epoch, name, found[name]) for name in names])
            note(f"epoch {epoch}, update {step}: validation {described(together)}")
            for name in self.data.corpora if several else ():
                note(f"  {name}: {described(found[name])}")
            if math.isfinite(nll):
                corpus = Corpus.joined([*self.data.corpora.values()])
                self.sinks.write("samples", step, self._samples(corpus, self.settings.samples))
        return together

    def _likelihood(self, corpus: Corpus) -> Likelihood:
        rows = self.ranks.share(np.arange(len(corpus)))
        # What validation learns about memory must not change how the updates are split.
        splitter = Splitter(self.splitter.budget)
        own = measure(self.model, corpus, rows, splitter, self.ranks.is_first)
        self.splitter.shortages += splitter.shortages
        total, tokens = self.ranks.total([own.total, own.tokens])
        return Likelihood(total, int(tokens))

    def _translate(self, text: EvalText) -> list[str]:
        sources = text.sources or []
        own = [sources[row] for row in self.ranks.share(np.arange(len(sources)))]
        predictor, search = (
            Predictor(self.data.folder, self.model),
            Search(self.settings.valid_beam),
        )
        found = predictor.translate_all(own, search, shown=self.ranks.is_first)
        return self.ranks.unshare([hypothesis.text for hypothesis in found])

    def _samples(self, corpus: Corpus, count: int) -> list[Row]:
        """Greedy output for the first sentences. A language model is given their first halves."""
        rows = np.flatnonzero((corpus.sizes > 1) & (corpus.sizes <= LONGEST_SAMPLE))[
            :count
        ].tolist()
        references = [list(map(int, corpus.target[row])) for row in rows]
        requests = [
            Request(row, None, reference[: len(reference) // 2], len(reference) + 10)
            if corpus.source is None
            else translation_request(row, list(map(int, corpus.source[row])))
            for row, reference in zip(rows, references, strict=True)
        ]
        target = self.folder.target
        found = Decoder(self.model, target.never_written).decode(requests, Search(beam=1))
        sources = (self.folder.source or target).to_text([t.source or t.prompt for t in requests])
        outputs = [
            [*request.prompt, *best.ids] for request, (best,) in zip(requests, found, strict=True)
        ]
        texts = zip(rows, sources, target.to_text(references), target.to_text(outputs), strict=True)
        return [
            {"line": str(row + 1), "source": source, "reference": reference, "hypothesis": output}
            for row, source, reference, output in texts
        ]


def _row(epoch: int, name: str, scores: Measured) -> Row:
    """Always the same columns, since a resumed run may measure other things."""
    nll = scores["nll"]
    translated: Row = {"bleu": scores.get("bleu", ""), "chrf": scores.get("chrf", "")}
    return {"epoch": epoch, "name": name, "nll": nll, "ppl": perplexity(nll), **translated}
