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
from preproc.dataset.streams import SOURCE, TARGET
from preproc.messages import note
from preproc.nmt.data.batches import Corpus
from preproc.nmt.data.mixed_bin import DataPart, MixedBin
from preproc.nmt.evaluation.eval_set import EvalText, binarized_text, raw_text
from preproc.nmt.evaluation.likelihood import Likelihood, measure
from preproc.nmt.evaluation.text_metrics import TextMetrics
from preproc.nmt.inference.decoder import Decoder
from preproc.nmt.inference.predictor import Predictor
from preproc.nmt.memory import Splitter
from preproc.nmt.models.interface import Model
from preproc.nmt.search.requests import Request, Search, translation_request
from preproc.nmt.settings import Metric, TrainingSettings
from preproc.nmt.store.metrics import ALL_SETS, Measured, Row, described, perplexity
from preproc.nmt.store.model_folder import ModelFolder
from preproc.nmt.training.ranks import Ranks
from preproc.nmt.training.sinks import Sinks
from preproc.workdir import WorkFolder

LONGEST_SAMPLE = 100


class ValidationSet(NamedTuple):
    corpus: Corpus
    # The model in the set's direction, with its tag.
    folder: ModelFolder
    # If BLEU or chrF is wanted: the set as text, and the model with the steps that this text needs.
    text: tuple[EvalText, ModelFolder] | None = None


@dataclass(frozen=True, kw_only=True)
class Validator:
    """Scores the model on the validation sets. Every rank does its share of the lines."""

    model: Model
    # The validation sets, by their names in the logs.
    sets: dict[str, ValidationSet]
    settings: TrainingSettings
    splitter: Splitter
    ranks: Ranks
    sinks: Sinks

    @cached_property
    def _groups(self) -> dict[str, list[str]]:
        """The sets behind each row of the logs: each set, each direction of several, and all."""
        directions: dict[str, list[str]] = {}
        for name, valid_set in self.sets.items():
            directions.setdefault(str(valid_set.folder.direction), []).append(name)
        several = {k: v for k, v in directions.items() if 1 < len(v) < len(self.sets)}
        return {name: [name] for name in self.sets} | several | {ALL_SETS: [*self.sets]}

    def measure(self, metrics: Sequence[Metric]) -> dict[str, Measured]:
        """The NLL and these metrics of each set, and of all as one. Every rank gets the same."""
        return self._scores(self._likelihoods(), metrics)

    def _likelihoods(self) -> dict[str, Likelihood]:
        parts = {name: self._likelihood(valid_set.corpus) for name, valid_set in self.sets.items()}
        return {
            group: Likelihood.added(self.model.losses, (parts[name] for name in names))
            for group, names in self._groups.items()
        }

    def _scores(
        self, likelihoods: dict[str, Likelihood], metrics: Sequence[Metric]
    ) -> dict[str, Measured]:
        measured: dict[str, Measured] = {
            group: {"nll": likelihood.nll} for group, likelihood in likelihoods.items()
        }
        text_metrics = [metric for metric in metrics if metric != "nll"]
        # A model that has diverged cannot translate.
        if text_metrics and math.isfinite(measured[ALL_SETS]["nll"]):
            texts = {
                name: valid_set.text for name, valid_set in self.sets.items() if valid_set.text
            }
            outputs = {name: self._translate(*text) for name, text in texts.items()}

            @cache
            def score(*names: str) -> Measured:
                text = EvalText.joined([texts[name][0] for name in names])
                scorer = TextMetrics.of([texts[names[0]][1].target], text)
                lines = [line for name in names for line in outputs[name]]
                return {metric: scorer.score(metric, lines) for metric in text_metrics}

            for group, names in self._groups.items():
                # Take the mean of the directions' scores, as no one tokenizer suits all languages.
                by_direction = groupby(names, lambda name: self.sets[name].folder.direction)
                scores = [score(*members) for _, members in by_direction]
                measured[group] |= {
                    metric: fmean(by_metric[metric] for by_metric in scores)
                    for metric in text_metrics
                }
        return measured

    def validate(self, step: int, epoch: int) -> Measured:
        """Measure and log. Return the scores of all sets as one."""
        likelihoods = self._likelihoods()
        measured = self._scores(likelihoods, self.settings.translation_metrics)
        together, parts = (
            measured[ALL_SETS],
            {name: likelihood.by_loss for name, likelihood in likelihoods.items()},
        )
        if self.sets and self.ranks.is_first:
            nll, several = together["nll"], len(self.sets) > 1
            overall = {"epoch": epoch, "nll": nll, "ppl": perplexity(nll), **parts[ALL_SETS]}
            self.sinks.write("val", step, [overall])
            names = [*(measured if several else self.sets)]
            by_set = [{**_row(epoch, name, measured[name]), **parts[name]} for name in names]
            self.sinks.write("scores", step, by_set)
            note(f"epoch {epoch}, update {step}: validation {described(together, parts[ALL_SETS])}")
            for name in names[:-1]:
                note(f"  {name}: {described(measured[name], parts[name])}")
            if math.isfinite(nll):
                by_direction = groupby(
                    self.sets.values(), lambda valid_set: valid_set.folder.direction
                )
                rows = [row for _, members in by_direction for row in self._samples([*members])]
                self.sinks.write("samples", step, rows)
        return together

    def _likelihood(self, corpus: Corpus) -> Likelihood:
        rows = self.ranks.share(np.arange(len(corpus)))
        # What validation learns about memory must not change how the updates are split.
        splitter = Splitter(self.splitter.budget)
        likelihood = measure(self.model, corpus, rows, splitter, self.ranks.is_first, may_skip=True)
        self.splitter.shortages += splitter.shortages
        return Likelihood.of(self.model.losses, self.ranks.total(likelihood.figures))

    def _translate(self, text: EvalText, folder: ModelFolder) -> list[str]:
        sources = [text.sources[row] for row in self.ranks.share(np.arange(len(text.sources)))]
        predictor, search = (Predictor(folder, self.model), Search(self.settings.valid_beam))
        hypotheses = predictor.translate_all(sources, search, shown=self.ranks.is_first)
        return self.ranks.unshare([hypothesis.text for hypothesis in hypotheses])

    def _samples(self, sets: Sequence[ValidationSet]) -> list[Row]:
        """Greedy output for the first sentences. A language model is given their first halves."""
        corpus, folder = Corpus.joined([valid_set.corpus for valid_set in sets]), sets[0].folder
        fitting = (corpus.sizes > 1) & (corpus.sizes <= LONGEST_SAMPLE)
        rows = np.flatnonzero(fitting)[: self.settings.samples].tolist()
        sentences = [
            {name: [*map(int, ids)] for name, ids in corpus.sentence(row).items()} for row in rows
        ]
        references = [sentence[TARGET] for sentence in sentences]
        requests = [
            translation_request(row, sentence[SOURCE])
            if folder.translates
            else Request(row, {}, reference[: len(reference) // 2], len(reference) + 10)
            for row, sentence, reference in zip(rows, sentences, references, strict=True)
        ]
        target = folder.target
        hypotheses = Decoder(self.model, target.never_written).decode(requests, Search(beam=1))
        side = folder.sides[0]
        tags = {side.dictionary.ids[tag] for tag in side.known_tags}
        sources = side.to_text(
            [*dropwhile(tags.__contains__, request.given)] for request in requests
        )
        named: Row = {"direction": str(folder.direction)} if folder.description.target_tags else {}
        outputs = [
            [*request.prompt, *best.ids]
            for request, (best,) in zip(requests, hypotheses, strict=True)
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
    """A row of scores.csv. It has every column, since a resumed run may measure other metrics."""
    nll = scores["nll"]
    translated: Row = {"bleu": scores.get("bleu", ""), "chrf": scores.get("chrf", "")}
    return {"epoch": epoch, "name": name, "nll": nll, "ppl": perplexity(nll), **translated}


def validation_sets(
    parts: Sequence[DataPart],
    folder: ModelFolder,
    data: MixedBin,
    work: WorkFolder | None,
    *,
    ranks: Ranks,
) -> dict[str, ValidationSet]:
    """The validation sets by name, ordered by direction.

    BLEU and chrF are those of `evaluate` if `work` has the raw text, and else of tokenized text.
    """
    wants_text = bool(folder.description.train.translation_metrics)
    # The user's own code may fail on early output, and must not end the run.
    is_raw = folder.target.takes_raw_text and not folder.target.preprocessing.user_code
    if not (
        is_raw and work and {loaded.split for loaded in parts} <= {*map(without_pair, work.splits)}
    ):
        work = None
        if wants_text:
            ranks.note(
                "validation scores tokenized text, so its BLEU and chrF are not those of plain text"
            )

    @cache
    def text_of(split: str, direction: Direction) -> EvalText:
        steered = folder.towards(direction, None)
        if work:
            return raw_text(steered, work, split)
        return binarized_text(steered.without_steps(), data.bins[direction], split)

    sets, directions = {}, [*data.bins]
    corpora = Counter((loaded.split, loaded.part.direction) for loaded in parts)
    for split, part, corpus in sorted(
        parts, key=lambda loaded: directions.index(loaded.part.direction)
    ):
        name = f"{split}.{part.direction}" if len(directions) > 1 else split
        name += f" {part.corpus}" if corpora[split, part.direction] > 1 else ""
        steered = folder.towards(part.direction, part.tag)
        sets[name] = ValidationSet(corpus, steered)
        if wants_text:
            text = text_of(split, part.direction).sliced(part.start, part.start + part.lines)
            sets[name] = ValidationSet(
                corpus, steered, (text, steered if work else steered.without_steps())
            )
    return sets
