"""Averaging checkpoints, and choosing among the average, the best and the last weights."""

import math
from collections.abc import Iterable

from torch import Tensor

from preproc.errors import PreprocError
from preproc.messages import warn
from preproc.nmt.memory import is_out_of_memory
from preproc.nmt.models.transformer import Transformer
from preproc.nmt.store.model_folder import WeightsRecord
from preproc.nmt.training.checkpoints import Checkpoints, TrainState
from preproc.nmt.training.validation import Validator

Weights = dict[str, Tensor]


def average(checkpoints: Iterable[Weights]) -> Weights:
    """Holds only one checkpoint at a time beside the mean."""
    mean: Weights = {}
    for count, weights in enumerate(checkpoints, 1):
        for name, tensor in weights.items():
            mean[name] = mean[name].lerp_(tensor, 1 / count) if name in mean else tensor
    return mean


def _read_candidate(candidate: str, checkpoints: Iterable[Weights]) -> Weights | None:
    try:
        return average(checkpoints)
    except PreprocError as error:
        problem = str(error)
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        problem = "there is no memory to read more checkpoints"
    warn(f"{problem}; the {candidate} weights are not considered")
    return None


def choose_weights(
    model: Transformer,
    checkpoints: Checkpoints,
    state: TrainState,
    average_last: int,
    validator: Validator,
) -> tuple[Weights, WeightsRecord]:
    """The last, the best or the averaged checkpoints, by validation NLL. Overwrites the model's.

    Without validation data, it is the average if one was asked for, and else the last.
    """
    last = {name: tensor.to("cpu", copy=True) for name, tensor in model.state_dict().items()}
    kept = checkpoints.steps()
    averaged = [step for step in state.last_validated(average_last) if step in kept]
    candidates = {"average": averaged} if len(averaged) > 1 else {}
    if state.best_step in kept and state.best_step != state.step:
        candidates["best"] = [state.best_step]

    chosen, kind, steps, lowest = last, "last", [state.step], validator.nll()
    for candidate, its_steps in candidates.items():
        # Every rank validates, whether or not it could read them, so that none is left waiting.
        stored = (checkpoints.load_weights(step, model) for step in its_steps)
        weights = _read_candidate(candidate, stored) or last
        model.load_state_dict(weights)
        nll = validator.nll()
        if weights is not last and (nll < lowest or math.isnan(lowest)):
            chosen, kind, steps, lowest = weights, candidate, its_steps, nll
    return chosen, WeightsRecord(kind, steps, lowest if math.isfinite(lowest) else None)
