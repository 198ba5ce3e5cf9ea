"""Validation NLL, and a few sample outputs to read."""

import math

import numpy as np

from preproc.messages import note
from preproc.nmt.data.batches import Corpus
from preproc.nmt.likelihood import Likelihood, measure, perplexity
from preproc.nmt.memory import Splitter
from preproc.nmt.models.transformer import Transformer
from preproc.nmt.search.decoder import Decoder, translation_request
from preproc.nmt.search.requests import Request, Search
from preproc.nmt.store.metrics import Row
from preproc.nmt.store.model_folder import ModelFolder
from preproc.nmt.training.ranks import Ranks
from preproc.nmt.training.sinks import Sinks

LONGEST_SAMPLE = 100


class Validator:
    def __init__(
        self,
        model: Transformer,
        corpus: Corpus | None,
        folder: ModelFolder,
        splitter: Splitter,
        ranks: Ranks,
        sinks: Sinks,
    ) -> None:
        self._model = model
        self._corpus = corpus
        self._folder = folder
        self._splitter = splitter
        self._ranks = ranks
        self._sinks = sinks

    def nll(self) -> float:
        """Of the model as it is now, the same on every rank. NaN without validation data."""
        if self._corpus is None:
            return math.nan
        rows = self._ranks.share(np.arange(len(self._corpus)))
        # What validation learns about memory must not change how the updates are split.
        splitter = Splitter(self._splitter.budget)
        own = measure(self._model, self._corpus, rows, splitter, self._ranks.is_first)
        self._splitter.shortages += splitter.shortages
        total, tokens = self._ranks.total([own.total, own.tokens])
        return Likelihood(total, int(tokens)).nll

    def validate(self, step: int, epoch: int, samples: int) -> float:
        nll = self.nll()
        if self._corpus is not None and self._ranks.is_first:
            ppl = perplexity(nll)
            self._sinks.write("val", step, [{"epoch": epoch, "nll": nll, "ppl": ppl}])
            note(f"epoch {epoch}, update {step}: validation nll={nll:.4f} ppl={ppl:.2f}")
            if math.isfinite(nll):
                self._sinks.write("samples", step, self._samples(self._corpus, samples))
        return nll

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
        target = self._folder.target
        found = Decoder(self._model, target.never_written).decode(requests, Search(beam=1))
        sources = (self._folder.source or target).to_text([t.source or t.prompt for t in requests])
        outputs = [
            [*request.prompt, *best.ids] for request, (best,) in zip(requests, found, strict=True)
        ]
        texts = zip(rows, sources, target.to_text(references), target.to_text(outputs), strict=True)
        return [
            {"line": str(row + 1), "source": source, "reference": reference, "hypothesis": output}
            for row, source, reference, output in texts
        ]
