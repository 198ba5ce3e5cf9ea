"""The `score` step: how likely each pair is a good translation, as learned from the corpus."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from preproc.corpus.settings import kind_of
from preproc.errors import PreprocError
from preproc.files.reading.reader import read_bytes
from preproc.files.writing.output import open_output
from preproc.settings import Count, Names
from preproc.stages.score import learn_scorer, write_scores
from preproc.steps.context import LearningInput, Resource, StepContext
from preproc.steps.interfaces.scorer import Scorer, ScoringJob
from preproc.text.cleaning.checks.drift import Drift
from preproc.text.languages import are_varieties
from preproc.text.scoring import SEED, TooFewPairs
from preproc.text.scoring.model import parse_model


class Score(Scorer, frozen=True, kw_only=True, tag="score"):
    gives_probabilities = True

    learn_from: Names = ("train",)
    seed: Count = SEED
    # A saved model, in place of learning one.
    model: Path | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(kind_of(split) == "mono" for split in self.learn_from):
            raise ValueError("the scorer learns from pairs; take mono out of `learn_from`")

    def cache_key(self, context: StepContext) -> object:
        return self.kind  # the model is an input of the task, and another task applies the limits

    def resources(self, context: StepContext) -> Sequence[Resource]:
        if self.model:
            parse_model(read_bytes(self.model), self.model)
            return [Resource.copied_file("model", self.model)]
        one_language = len(context.languages) == 2 and are_varieties(*context.languages)
        learn, key = partial(self._learn, one_language), (self.kind, self.seed, one_language)
        return [Resource("model", learn, self.learn_from, cache_key=key)]

    def _learn(self, one_language: bool, text: LearningInput) -> bytes:
        # The paths are each split's source, then each split's target.
        splits = len(text.paths) // 2
        corpora = [*zip(text.paths[:splits], text.paths[splits:], strict=True)]
        try:
            return learn_scorer(corpora, text.options, seed=self.seed, one_language=one_language)
        except TooFewPairs as error:
            remedy = "add a corpus, or a `score` step with a `model`, or remove `min_score`"
            raise PreprocError(f"{error}; {remedy}") from None

    def write_scores(self, context: StepContext, job: ScoringJob) -> tuple[int, list[list[Drift]]]:
        """Overridden, as a score depends on how much noise the pair's whole corpus has."""
        with open_output(job.output) as output:
            scored = write_scores(
                context.files["model"],
                job.inputs,
                output,
                job.options,
                scratch=job.scratch,
                corpora=job.corpora,
            )
        return scored.lines, scored.drifts
