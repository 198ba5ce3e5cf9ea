"""Validation NLL, and a few sample outputs to read."""

import math
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Validator:
    model: Transformer
    corpus: Corpus | None
    folder: ModelFolder
    splitter: Splitter
    ranks: Ranks
    sinks: Sinks

    def nll(self) -> float:
        """The model's validation NLL, the same on every rank. NaN without validation data."""
        if self.corpus is None:
            return math.nan
        rows = self.ranks.share(np.arange(len(self.corpus)))
        # What validation learns about memory must not change how the updates are split.
        splitter = Splitter(self.splitter.budget)
        own = measure(self.model, self.corpus, rows, splitter, self.ranks.is_first)
        self.splitter.shortages += splitter.shortages
        total, tokens = self.ranks.total([own.total, own.tokens])
        return Likelihood(total, int(tokens)).nll

    def validate(self, step: int, epoch: int, samples: int) -> float:
        nll = self.nll()
        if self.corpus is not None and self.ranks.is_first:
            ppl = perplexity(nll)
            self.sinks.write("val", step, [{"epoch": epoch, "nll": nll, "ppl": ppl}])
            note(f"epoch {epoch}, update {step}: validation nll={nll:.4f} ppl={ppl:.2f}")
            if math.isfinite(nll):
                self.sinks.write("samples", step, self._samples(self.corpus, samples))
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
