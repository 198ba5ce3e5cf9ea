"""Averaging checkpoints, and choosing among the average, the best and the last weights."""

import math
from collections.abc import Iterable, Sequence

from torch import Tensor

from preproc.errors import PreprocError
from preproc.messages import warn
from preproc.nmt.memory import suppress_shortage
from preproc.nmt.models.interface import Model
from preproc.nmt.store.checkpoints import Checkpoints, TrainState
from preproc.nmt.store.metrics import Measured, is_better
from preproc.nmt.store.model_folder import WeightsRecord
from preproc.nmt.training.validation import Validator

Weights = dict[str, Tensor]


def _load_and_score(
    name: str, steps: Sequence[int], checkpoints: Checkpoints, validator: Validator
) -> tuple[Weights, Measured]:
    """Load the mean of these checkpoints into the validator's model. Return it and its scores.

    If a rank cannot read them, both are empty, and a warning calls them the `name` weights.
    """
    weights: Weights = {}
    problem = "there is no memory to read more checkpoints"
    try:
        with suppress_shortage():
            weights = _average(checkpoints.load_weights(step, validator.model) for step in steps)
    except PreprocError as error:
        problem = str(error)
    if not weights:
        warn(f"{problem}; the {name} weights are not considered")
    validator.ranks.wait_for_all()
    if not all(validator.ranks.gather(bool(weights))):
        return {}, {}
    validator.model.load_state_dict(weights)
    return weights, validator.measure()


def _average(checkpoints: Iterable[Weights]) -> Weights:
    """The mean of the checkpoints' weights, with only one of them in memory at a time."""
    mean: Weights = {}
    for count, weights in enumerate(checkpoints, 1):
        for name, tensor in weights.items():
            mean[name] = mean[name].lerp_(tensor, 1 / count) if name in mean else tensor
    return mean


def _copy_of(model: Model) -> Weights:
    return {name: tensor.to("cpu", copy=True) for name, tensor in model.state_dict().items()}


def score_kept(checkpoints: Checkpoints, state: TrainState, validator: Validator) -> None:
    """After a change of `choose_by`, add the new metric of the kept checkpoints to `state`."""
    metric, kept = validator.settings.choose_by, checkpoints.steps()
    validated = (step for step, nll in state.validations if nll is not None and step in kept)
    if lacking := [
        step for step in validated if metric not in ("nll", *state.scores.get(step, ()))
    ]:
        current = _copy_of(validator.model)
        for step in lacking:
            _, scores = _load_and_score(f"update-{step}", [step], checkpoints, validator)
            if metric in scores:
                state.scores.setdefault(step, {})[metric] = scores[metric]
        validator.model.load_state_dict(current)


def choose_weights(
    checkpoints: Checkpoints, state: TrainState, validator: Validator, last_scores: Measured
) -> tuple[Weights, WeightsRecord]:
    """Choose among the last, the best and the averaged weights, by `choose_by`.

    The validator's model must hold the last weights, whose scores are `last_scores`, and is left
    with any of them. Without validation data the average wins if there is one, and else the last.
    """
    metric, kept = validator.settings.choose_by, checkpoints.steps()
    recent = state.last_validated(validator.settings.average_last)
    averaged = [step for step in recent if step in kept]
    candidates = {"average": averaged} if len(averaged) > 1 else {}
    best = state.best_step(metric, among=kept)
    if best is not None and best != state.step:
        candidates["best"] = [best]

    chosen, choice, steps, top = _copy_of(validator.model), "last", [state.step], last_scores
    for name, candidate_steps in candidates.items():
        weights, scores = _load_and_score(name, candidate_steps, checkpoints, validator)
        if weights and (is_better(scores, top, metric) or math.isnan(top["nll"])):
            chosen, choice, steps, top = weights, name, candidate_steps, scores
    nll = top["nll"] if math.isfinite(top["nll"]) else None
    bleu_or_chrf = {name: value for name, value in top.items() if name == metric != "nll"}
    return chosen, WeightsRecord(choice, steps, nll, scores=bleu_or_chrf)
