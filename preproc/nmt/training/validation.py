"""A model's scores on each validation set and on all together, and a few outputs to read."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import dropwhile, groupby
from statistics import fmean
from typing import NamedTuple

import numpy as np

from preproc.corpus.settings import without_pair
from preproc.dataset.mixture import Direction
from preproc.messages import note
from preproc.nmt.data.batches import Corpus
from preproc.nmt.data.mixed_bin import DataPart, MixedBin
from preproc.nmt.inference.eval_set import EvalText, binarized_text, raw_text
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
from preproc.workdir import WorkFolder

LONGEST_SAMPLE = 100


class ValidationSet(NamedTuple):
    corpus: Corpus
    # The model in the set's direction, with its tag.
    folder: ModelFolder
    # The same as text, if BLEU or chrF is wanted, and the folder whose steps that is for.
    text: tuple[EvalText, ModelFolder] | None = None


@dataclass(frozen=True, kw_only=True)
class Validator:
    model: Transformer
    # By the names that the logs have for them.
    sets: dict[str, ValidationSet]
    settings: TrainingSettings
    splitter: Splitter
    ranks: Ranks
    sinks: Sinks

    @cached_property
    def _groups(self) -> dict[str, list[str]]:
        """The sets of each row of the logs. A direction that has several has a row too."""
        directions: dict[str, list[str]] = {}
        for name, each in self.sets.items():
            directions.setdefault(str(each.folder.direction), []).append(name)
        several = {k: v for k, v in directions.items() if 1 < len(v) < len(self.sets)}
        return {name: [name] for name in self.sets} | several | {ALL_SETS: [*self.sets]}

    def measure(self, metrics: Sequence[Metric]) -> dict[str, Measured]:
        """The NLL and these metrics of each set, and of all as one. Every rank gets the same."""
        parts = {name: self._likelihood(each.corpus) for name, each in self.sets.items()}
        found: dict[str, Measured] = {}
        for group, names in self._groups.items():
            own = [parts[name] for name in names]
            nll = Likelihood(sum(it.total for it in own), sum(it.tokens for it in own)).nll
            found[group] = {"nll": nll}
        wanted = [metric for metric in metrics if metric != "nll"]
        # A model that has diverged cannot translate.
        if wanted and math.isfinite(found[ALL_SETS]["nll"]):
            texts = {name: each.text for name, each in self.sets.items() if each.text}
            outputs = {name: self._translate(*text) for name, text in texts.items()}

            @cache
            def score(*names: str) -> Measured:
                text = EvalText.joined([texts[name][0] for name in names])
                scorer = TextMetrics.of([texts[names[0]][1].target], text)
                lines = [line for name in names for line in outputs[name]]
                return {metric: scorer.score(metric, lines) for metric in wanted}

            for group, names in self._groups.items():
                # The mean of the directions' scores, as no one BLEU suits all languages.
                by_direction = groupby(names, lambda name: self.sets[name].folder.direction)
                scores = [score(*own) for _, own in by_direction]
                found[group] |= {it: fmean(each[it] for each in scores) for it in wanted}
        return found

    def validate(self, step: int, epoch: int) -> Measured:
        """Measure and log. Return the scores of all sets as one."""
        found = self.measure(self.settings.translation_metrics)
        together = found[ALL_SETS]
        if self.sets and self.ranks.is_first:
            nll, several = together["nll"], len(self.sets) > 1
            self.sinks.write("val", step, [{"epoch": epoch, "nll": nll, "ppl": perplexity(nll)}])
            names = [*(found if several else self.sets)]
            self.sinks.write("scores", step, [_row(epoch, name, found[name]) for name in names])
            note(f"epoch {epoch}, update {step}: validation {described(together)}")
            for name in names[:-1]:
                note(f"  {name}: {described(found[name])}")
            if math.isfinite(nll):
                by_direction = groupby(self.sets.values(), lambda each: each.folder.direction)
                rows = [row for _, own in by_direction for row in self._samples([*own])]
                self.sinks.write("samples", step, rows)
        return together

    def _likelihood(self, corpus: Corpus) -> Likelihood:
        rows = self.ranks.share(np.arange(len(corpus)))
        # What validation learns about memory must not change how the updates are split.
        splitter = Splitter(self.splitter.budget)
        own = measure(self.model, corpus, rows, splitter, self.ranks.is_first)
        self.splitter.shortages += splitter.shortages
        total, tokens = self.ranks.total([own.total, own.tokens])
        return Likelihood(total, int(tokens))

    def _translate(self, text: EvalText, folder: ModelFolder) -> list[str]:
        sources = text.sources or []
        own = [sources[row] for row in self.ranks.share(np.arange(len(sources)))]
        predictor, search = (Predictor(folder, self.model), Search(self.settings.valid_beam))
        found = predictor.translate_all(own, search, shown=self.ranks.is_first)
        return self.ranks.unshare([hypothesis.text for hypothesis in found])

    def _samples(self, sets: Sequence[ValidationSet]) -> list[Row]:
        """Greedy output for the first sentences. A language model is given their first halves."""
        corpus, folder = Corpus.joined([each.corpus for each in sets]), sets[0].folder
        fitting = (corpus.sizes > 1) & (corpus.sizes <= LONGEST_SAMPLE)
        rows = np.flatnonzero(fitting)[: self.settings.samples].tolist()
        references = [list(map(int, corpus.target[row])) for row in rows]
        requests = [
            Request(row, None, reference[: len(reference) // 2], len(reference) + 10)
            if corpus.source is None
            else translation_request(row, list(map(int, corpus.source[row])))
            for row, reference in zip(rows, references, strict=True)
        ]
        target = folder.target
        found = Decoder(self.model, target.never_written).decode(requests, Search(beam=1))
        side = folder.source or target
        tags = {side.dictionary.ids[tag] for tag in side.known_tags}
        sources = side.to_text(
            [*dropwhile(tags.__contains__, it.source or it.prompt)] for it in requests
        )
        named: Row = {"direction": str(folder.direction)} if folder.description.target_tags else {}
        outputs = [
            [*request.prompt, *best.ids] for request, (best,) in zip(requests, found, strict=True)
        ]
        texts = zip(rows, sources, target.to_text(references), target.to_text(outputs), strict=True)
        return [
            {
                "line": str(row + 1),
                "source": source,
                "reference": reference,
                "hypothesis": output,
                **named,
            }
            for row, source, reference, output in texts
        ]


def _row(epoch: int, name: str, scores: Measured) -> Row:
    """Always the same columns, since a resumed run may measure other things."""
    nll = scores["nll"]
    translated: Row = {"bleu": scores.get("bleu", ""), "chrf": scores.get("chrf", "")}
    return {"epoch": epoch, "name": name, "nll": nll, "ppl": perplexity(nll), **translated}


def validation_sets(
    parts: Sequence[DataPart],
    folder: ModelFolder,
    data: MixedBin,
    work: WorkFolder | None,
    *,
    is_first: bool,
) -> dict[str, ValidationSet]:
    """Direction by direction. BLEU is that of `evaluate`, or without raw text of tokenized text."""
    wants_text = bool(folder.description.train.translation_metrics)
    # The user's own code may fail on early output, and must not end the run.
    is_raw = folder.target.takes_raw_text and not folder.target.preprocessing.own_code
    if not (is_raw and work and {it.split for it in parts} <= {*map(without_pair, work.splits)}):
        work = None
        if wants_text and is_first:
            note(
                "validation scores tokenized text, so its BLEU and chrF are not those of plain text"
            )

    @cache
    def text_of(split: str, direction: Direction) -> EvalText:
        own = folder.towards(direction, None)
        if work:
            return raw_text(own, work, split)
        return binarized_text(own.without_steps(), data.bins[direction], split)

    sets, directions = {}, [*data.bins]
    corpora = Counter((it.split, it.part.direction) for it in parts)
    for split, part, corpus in sorted(parts, key=lambda it: directions.index(it.part.direction)):
        name = f"{split}.{part.direction}" if len(directions) > 1 else split
        name += f" {part.corpus}" * (corpora[split, part.direction] > 1)
        own = folder.towards(part.direction, part.tag)
        sets[name] = ValidationSet(corpus, own)
        if wants_text:
            text = text_of(split, part.direction).sliced(part.start, part.start + part.lines)
            sets[name] = ValidationSet(corpus, own, (text, own if work else own.without_steps()))
    return sets
