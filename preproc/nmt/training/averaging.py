"""Averaging checkpoints, and choosing among the average, the best and the last weights."""

import math
from collections.abc import Iterable

from torch import Tensor

from preproc.errors import PreprocError
from preproc.messages import warn
from preproc.nmt.memory import suppress_shortage
from preproc.nmt.models.interface import Model
from preproc.nmt.store.checkpoints import Checkpoints, TrainState
from preproc.nmt.store.metrics import ALL_SETS, Measured, is_better
from preproc.nmt.store.model_folder import WeightsRecord
from preproc.nmt.training.validation import Validator

Weights = dict[str, Tensor]


def average(checkpoints: Iterable[Weights]) -> Weights:
    """The mean of the checkpoints' weights, with only one of them in memory at a time."""
    mean: Weights = {}
    for count, weights in enumerate(checkpoints, 1):
        for name, tensor in weights.items():
            mean[name] = mean[name].lerp_(tensor, 1 / count) if name in mean else tensor
    return mean


def _read_candidate(candidate: str, checkpoints: Iterable[Weights]) -> Weights | None:
    """The checkpoints' average, or None with a warning if they cannot be read."""
    problem = "there is no memory to read more checkpoints"
    try:
        with suppress_shortage():
            return average(checkpoints)
    except PreprocError as error:
        problem = str(error)
    warn(f"{problem}; the {candidate} weights are not considered")
    return None


def _copy_of(model: Model) -> Weights:
    return {name: tensor.to("cpu", copy=True) for name, tensor in model.state_dict().items()}


def score_kept(checkpoints: Checkpoints, state: TrainState, validator: Validator) -> None:
    """After a change of `choose_by`, measure the new metric on the checkpoints that are kept."""
    model, metric, kept = validator.model, validator.settings.choose_by, checkpoints.steps()
    validated = (step for step, nll in state.validations if nll is not None and step in kept)
    lacking = [step for step in validated if metric not in ("nll", *state.scores.get(step, ()))]
    current = _copy_of(model) if lacking else {}
    for step in lacking:
        weights = _read_candidate(
            f"update-{step}", (checkpoints.load_weights(only, model) for only in [step])
        )
        model.load_state_dict(weights or current)
        validator.ranks.wait_for_all()
        scores = validator.measure([metric])[ALL_SETS]
        if metric in scores and all(validator.ranks.gather(weights is not None)):
            state.scores.setdefault(step, {})[metric] = scores[metric]
    if lacking:
        model.load_state_dict(current)


def choose_weights(
    checkpoints: Checkpoints, state: TrainState, validator: Validator, last_scores: Measured
) -> tuple[Weights, WeightsRecord]:
    """Choose among the last, the best and the averaged weights, by `choose_by`.

    Without validation data, the choice is the average if one was asked for, and else the last.
    The candidates are loaded into the validator's model, which so loses its weights.
    """
    model, metric = validator.model, validator.settings.choose_by
    last = _copy_of(model)
    kept = checkpoints.steps()
    best = state.best_step(metric, among=kept)
    validated = state.last_validated(validator.settings.average_last)
    averaged = [step for step in validated if step in kept]
    candidates = {"average": averaged} if len(averaged) > 1 else {}
    if best is not None and best != state.step:
        candidates["best"] = [best]

    chosen, kind, steps, top = last, "last", [state.step], last_scores
    for candidate, candidate_steps in candidates.items():
        # Every rank validates, whether or not it could read the files, so that none waits.
        stored = (checkpoints.load_weights(step, model) for step in candidate_steps)
        weights = _read_candidate(candidate, stored) or last
        model.load_state_dict(weights)
        validator.ranks.wait_for_all()
        scores = validator.measure([metric])[ALL_SETS]
        if weights is not last and (is_better(scores, top, metric) or math.isnan(top["nll"])):
            chosen, kind, steps, top = weights, candidate, candidate_steps, scores
    nll = top["nll"] if math.isfinite(top["nll"]) else None
    translated = {name: value for name, value in top.items() if name == metric != "nll"}
    return chosen, WeightsRecord(kind, steps, nll, scores=translated)
