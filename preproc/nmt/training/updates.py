"""One update of the weights: the learning rate, the step of AdamW, and the rows in the logs."""

import math
import time
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from preproc.errors import PreprocError
from preproc.nmt.memory import MIB, peak_memory
from preproc.nmt.settings import Precision, TrainingSettings
from preproc.nmt.store.checkpoints import TrainState
from preproc.nmt.store.metrics import Row, perplexity
from preproc.nmt.training.diagnostics import GradientSurvey, adam_moments
from preproc.nmt.training.fine_tuning import Freezer
from preproc.nmt.training.gradients import Accumulator, Update
from preproc.nmt.training.sinks import Sinks

# Skipped updates leave the weights as they are, so a long series of them would never end.
MAX_SKIPPED_IN_A_ROW = 100
# The range of float16's loss scale. The loss is a sum over tokens, so it may have to fall below 1.
MIN_SCALE, MAX_SCALE = 2.0**-14, 2.0**24
UPDATES_TO_DOUBLE_SCALE = 1000


def decays(parameter: Tensor) -> bool:
    """Whether weight decay applies: to matrices, but not to biases and the norms' gains."""
    return parameter.dim() > 1


def build_optimizer(model: nn.Module, settings: TrainingSettings) -> torch.optim.AdamW:
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    groups = [
        {"params": [p for p in parameters if decays(p)], "weight_decay": settings.weight_decay},
        {"params": [p for p in parameters if not decays(p)], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, betas=settings.betas, fused=True)


def learning_rate(settings: TrainingSettings, step: int, last_step: int) -> float:
    """The rate of update `step`, from 1. A linear schedule would reach 0 after `last_step`."""
    warmup = max(1, settings.warmup_updates)
    if step <= warmup:
        return settings.learning_rate * step / warmup
    if settings.schedule == "inverse-sqrt":
        return float(settings.learning_rate * (warmup / step) ** 0.5)
    return settings.learning_rate * (last_step + 1 - step) / (last_step + 1 - warmup)


def loss_scales(precision: Precision, state: TrainState) -> Iterator[float]:
    """Ever smaller loss scales to try an update with. The caller stops when its gradient is finite.

    An overflow thus costs a second pass, and no data. `state` keeps the scale that worked or, if
    none did, the first.
    """
    if precision != "float16":
        yield 1.0
        return
    if state.step % UPDATES_TO_DOUBLE_SCALE == 0:
        state.loss_scale = min(2 * state.loss_scale, MAX_SCALE)
    first = state.loss_scale
    while state.loss_scale >= MIN_SCALE:
        yield state.loss_scale
        state.loss_scale /= 2
    state.loss_scale = first


class Updater:
    """Turns an accumulated gradient into a step of the optimizer, or skips it if not finite."""

    def __init__(self, accumulator: Accumulator, freezer: Freezer, sinks: Sinks) -> None:
        self._accumulator, self._freezer, self._sinks = accumulator, freezer, sinks
        self._settings, self._ranks = accumulator.settings, accumulator.ranks
        self.optimizer = build_optimizer(accumulator.model, self._settings)
        self._skipped_in_a_row = 0
        # The parameters without a gradient at the last diagnostics, which were warned of then.
        self._unreached: list[str] = []

    def update(
        self, update: Update, upcoming: Update | None, rate: float, state: TrainState
    ) -> str:
        """Do the update at the learning rate `rate`, and return its text for the progress bar.

        The first batch of the `upcoming` update is loaded meanwhile.
        """
        accumulator, step, every = self._accumulator, state.step, self._settings.diagnostics_every
        diagnoses = bool(every) and (step == 1 or step % every == 0)
        started, device = time.perf_counter(), accumulator.model.device
        for scale in loss_scales(accumulator.precision, state):
            totals = accumulator.accumulate(
                update, upcoming=upcoming, loss_scale=scale, with_entropy=diagnoses
            )
            self._freezer.clear_gradients()
            gradients = [p.grad for p in accumulator.parameters if p.grad is not None]
            norm = torch.nn.utils.get_total_norm(gradients)
            finite = math.isfinite(totals.loss + float(norm))
            # A smaller scale can mend only a gradient, and not the loss itself.
            if finite or not math.isfinite(totals.loss):
                break
        survey = GradientSurvey(accumulator.model) if diagnoses and self._ranks.is_first else None
        if finite:
            self._apply(rate, norm)
            before = state.by_corpus if len(state.by_corpus) == len(update.ends) else []
            state.by_corpus = [*map(tuple, np.add(totals.by_corpus, before or 0).tolist())]
        else:
            self._skip(state)
        accumulator.clear()
        state.oom += sum(self._ranks.gather(accumulator.splitter.shortages))
        accumulator.splitter.shortages = 0

        if device.type == "cuda":  # so far, the optimizer's step is only queued
            torch.cuda.current_stream(device).synchronize()
        seconds, memory = time.perf_counter() - started, peak_memory(device) // MIB
        likelihood = totals.likelihood
        tokens = likelihood.tokens or math.nan
        nll, speed = likelihood.nll, round(likelihood.tokens / seconds, 1)
        row: Row = {
            "epoch": state.epoch,
            "nll": nll,
            "ppl": perplexity(nll),
            "lr": rate,
            "tokens": likelihood.tokens,
            "tokens_per_s": speed,
            "grad_norm": float(norm),
            "oom": state.oom,
            "skipped": state.skipped,
            "loss": totals.loss / tokens,
            "sentences": totals.sentences,
            **likelihood.by_loss,
        }
        self._sinks.write("train", step, [row])
        if survey is not None:
            self._report(
                step,
                survey,
                entropy=totals.entropy / tokens,
                step_seconds=seconds,
                peak_memory_mib=memory,
            )
        # With several losses the bar shows each, and has no room for their sum.
        parts = " ".join(f"{name}={value:.3f}" for name, value in likelihood.by_loss.items())
        shown = parts or f"nll={nll:.3f} ppl={row['ppl']:.1f}"
        return f"{shown} lr={rate:.1e} tok/s={speed:.0f} mem={memory}M"

    def _apply(self, rate: float, norm: torch.Tensor) -> None:
        self._skipped_in_a_row = 0
        if 0 < (limit := self._settings.clip_norm) < norm:
            torch.nn.utils.clip_grads_with_norm_(self._accumulator.parameters, limit, norm)
        for group in self.optimizer.param_groups:
            group["lr"] = rate
        self.optimizer.step()
        self._freezer.restore_rows()

    def _skip(self, state: TrainState) -> None:
        state.skipped += 1
        self._skipped_in_a_row += 1
        if self._skipped_in_a_row == 1:
            self._ranks.warn(
                f"update {state.step} is skipped, since its loss or gradient is not finite"
            )
        if self._skipped_in_a_row == MAX_SKIPPED_IN_A_ROW:
            raise PreprocError(
                f"{MAX_SKIPPED_IN_A_ROW} updates in a row were not finite; "
                "lower train.learning_rate, and train in another --workdir"
            )

    def _report(self, step: int, survey: GradientSurvey, **figures: float) -> None:
        """Log the diagnostics, with `figures` as more columns, and warn of missing gradients."""
        summary = survey.summary(self._accumulator.model.attention)
        self._sinks.write(
            "diagnostics", step, [{**summary, **adam_moments(self.optimizer), **figures}]
        )
        self._sinks.write("layers", step, survey.layers())
        self._sinks.write("parameters", step, survey.parameters())
        unreached = survey.unreached()
        if unreached and unreached != self._unreached:
            self._ranks.warn(f"no gradient reaches {', '.join(unreached)} at update {step}")
        self._unreached = unreached
