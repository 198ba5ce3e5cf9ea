"""Validation: scores on each set and on all together, and a few sample outputs to read."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, dropwhile, groupby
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

# A sentence with more subwords than this is not taken as a sample.
LONGEST_SAMPLE = 100


class ValidationSet(NamedTuple):
    corpus: Corpus
    # The model in the set's direction, with its tag.
    folder: ModelFolder
    # For BLEU and chrF: the set as text, and the model to translate it with. That is `folder`
    # for raw text, and `folder` without its steps for subwords.
    text: tuple[EvalText, ModelFolder] | None


@dataclass(frozen=True)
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
        """The names of the sets that each row of scores.csv covers.

        There is a row for each set, one for each direction that has several, and one for all.
        """
        several = {
            direction: names
            for direction, names in self._by_direction(self.sets).items()
            if 1 < len(names) < len(self.sets)
        }
        return {name: [name] for name in self.sets} | several | {ALL_SETS: [*self.sets]}

    def _by_direction(self, names: Iterable[str]) -> dict[str, list[str]]:
        """Group the names of some sets, which come in the order of their directions."""
        groups = groupby(names, lambda name: str(self.sets[name].folder.direction))
        return {direction: [*members] for direction, members in groups}

    def measure(self) -> Measured:
        """The NLL and the metric of `choose_by` on all sets as one, without logging them."""
        return self._scores([self.settings.choose_by])[0][ALL_SETS]

    def validate(self, step: int, epoch: int) -> Measured:
        """Measure and log all metrics. Return the scores of all sets as one."""
        scores, by_loss = self._scores(self.settings.translation_metrics)
        if self.sets and self.ranks.is_first:
            nll = scores[ALL_SETS]["nll"]
            overall = {"epoch": epoch, "nll": nll, "ppl": perplexity(nll), **by_loss[ALL_SETS]}
            self.sinks.write("val", step, [overall])
            names = [*(scores if len(self.sets) > 1 else self.sets)]
            rows: list[Row] = [
                {
                    "epoch": epoch,
                    "name": name,
                    "nll": scores[name]["nll"],
                    "ppl": perplexity(scores[name]["nll"]),
                    # These columns are always there, since a resumed run may measure other metrics.
                    "bleu": scores[name].get("bleu", ""),
                    "chrf": scores[name].get("chrf", ""),
                    **by_loss[name],
                }
                for name in names
            ]
            self.sinks.write("scores", step, rows)
            shown = {name: described(scores[name], by_loss[name]) for name in scores}
            note(f"epoch {epoch}, update {step}: validation {shown[ALL_SETS]}")
            for name in names[:-1]:
                note(f"  {name}: {shown[name]}")
            if math.isfinite(nll):
                samples = map(self._samples, self._by_direction(self.sets).values())
                self.sinks.write("samples", step, [*chain(*samples)])
        return scores[ALL_SETS]

    def _scores(
        self, metrics: Sequence[Metric]
    ) -> tuple[dict[str, Measured], dict[str, dict[str, float]]]:
        """By group of sets: the NLL and these metrics, and then the NLL of each loss.

        Every rank gets the same result.
        """
        figures = {name: self._nll_figures(valid.corpus) for name, valid in self.sets.items()}
        likelihoods = {
            group: Likelihood.added(self.model.losses, (figures[name] for name in names))
            for group, names in self._groups.items()
        }
        scores: dict[str, Measured] = {
            group: {"nll": likelihood.nll} for group, likelihood in likelihoods.items()
        }
        metrics = [metric for metric in metrics if metric != "nll"]
        # A model that has diverged cannot translate.
        if metrics and math.isfinite(scores[ALL_SETS]["nll"]):
            texts = {name: valid.text for name, valid in self.sets.items() if valid.text}
            outputs = {name: self._translate(*text) for name, text in texts.items()}

            @cache
            def score(*names: str) -> Measured:
                """The metrics of some sets of one direction, as one text."""
                text = EvalText.joined([texts[name][0] for name in names])
                scorer = TextMetrics.of([texts[names[0]][1].target], text)
                lines = [line for name in names for line in outputs[name]]
                return {metric: scorer.score(metric, lines) for metric in metrics}

            for group, names in self._groups.items():
                # Take the mean of the directions' scores, as no one tokenizer suits all languages.
                parts = [score(*members) for members in self._by_direction(names).values()]
                scores[group] |= {
                    metric: fmean(part[metric] for part in parts) for metric in metrics
                }
        return scores, {group: likelihood.by_loss for group, likelihood in likelihoods.items()}

    def _nll_figures(self, corpus: Corpus) -> list[float]:
        """The `figures` of the corpus's `Likelihood`, summed over the ranks."""
        rows = self.ranks.share(np.arange(len(corpus)))
        # A copy, since a shortage in validation must not change how the updates are split.
        splitter = Splitter(self.splitter.budget)
        likelihood = measure(self.model, corpus, rows, splitter, self.ranks.is_first, may_skip=True)
        self.splitter.shortages += splitter.shortages
        return self.ranks.total(likelihood.figures)

    def _translate(self, text: EvalText, folder: ModelFolder) -> list[str]:
        sources = [text.sources[row] for row in self.ranks.share(np.arange(len(text.sources)))]
        hypotheses = Predictor(folder, self.model).translate_all(
            sources, Search(self.settings.valid_beam), shown=self.ranks.is_first
        )
        return self.ranks.unshare([hypothesis.text for hypothesis in hypotheses])

    def _samples(self, names: Sequence[str]) -> list[Row]:
        """The rows of samples.csv for one direction's sets: greedy output for the first sentences.

        A language model is prompted with the first half of each.
        """
        corpus = Corpus.joined([self.sets[name].corpus for name in names])
        folder = self.sets[names[0]].folder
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
        side, target = folder.sides[0], folder.target
        hypotheses = Decoder(self.model, target.never_written).decode(requests, Search(beam=1))
        tags = {side.dictionary.ids[tag] for tag in side.known_tags}
        sources = side.to_text(
            [*dropwhile(tags.__contains__, request.input_ids)] for request in requests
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


def validation_sets(
    parts: Sequence[DataPart],
    folder: ModelFolder,
    data: MixedBin,
    work: WorkFolder | None,
    *,
    ranks: Ranks,
) -> dict[str, ValidationSet]:
    """The validation sets by name, ordered by direction.

    If the work folder `work` has their raw text, BLEU and chrF are measured on that, as `evaluate`
    does. Otherwise they are measured on tokenized text.
    """
    wants_text = bool(folder.description.train.translation_metrics)
    # A plug-in's step may fail on an untrained model's output, and must not end the run.
    is_raw = folder.target.takes_raw_text and not folder.target.preprocessing.user_code
    has_text = work and {loaded.split for loaded in parts} <= {*map(without_pair, work.splits)}
    raw = work if is_raw and has_text else None
    if wants_text and not raw:
        ranks.note(
            "validation scores tokenized text, so its BLEU and chrF are not those of plain text"
        )

    @cache
    def text_of(split: str, direction: Direction) -> EvalText:
        steered = folder.towards(direction, None)
        if raw:
            return raw_text(steered, raw, split)
        return binarized_text(steered.without_steps(), data.bins[direction], split)

    sets, directions = {}, [*data.bins]
    corpora = Counter((loaded.split, loaded.part.direction) for loaded in parts)
    for split, part, corpus in sorted(
        parts, key=lambda loaded: directions.index(loaded.part.direction)
    ):
        name = f"{split}.{part.direction}" if len(directions) > 1 else split
        name += f" {part.corpus}" if corpora[split, part.direction] > 1 else ""
        steered, text = folder.towards(part.direction, part.tag), None
        if wants_text:
            lines = text_of(split, part.direction).sliced(part.start, part.start + part.lines)
            text = lines, steered if raw else steered.without_steps()
        sets[name] = ValidationSet(corpus, steered, text)
    return sets
