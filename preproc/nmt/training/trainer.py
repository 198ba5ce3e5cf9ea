"""The training loop."""

import math
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from preproc.errors import DamagedFile, PreprocError
from preproc.messages import note, warn
from preproc.nmt.data.batches import Corpus, Integers, plan_epoch
from preproc.nmt.memory import Splitter
from preproc.nmt.models.transformer import Transformer
from preproc.nmt.store.model_folder import ModelFolder, WeightsRecord
from preproc.nmt.training.averaging import choose_weights
from preproc.nmt.training.checkpoints import (
    Checkpoint,
    CheckpointRecord,
    Checkpoints,
    RunConditions,
    TrainState,
)
from preproc.nmt.training.gradients import Accumulator
from preproc.nmt.training.interrupts import Interrupt, deferred_interrupts
from preproc.nmt.training.optimizer import learning_rate
from preproc.nmt.training.ranks import Ranks
from preproc.nmt.training.resuming import changed_settings, same_order, update_size
from preproc.nmt.training.sinks import Sinks
from preproc.nmt.training.updates import Updater
from preproc.nmt.training.validation import Validator
from preproc.progress import Progress


class TrainingData(NamedTuple):
    train: Corpus
    valid: Corpus | None
    # With subword sampling: from an epoch to that epoch's training data.
    redraw: Callable[[int], Corpus] | None


class Trainer:
    def __init__(
        self,
        model: Transformer,
        data: TrainingData,
        folder: ModelFolder,
        conditions: RunConditions,
        ranks: Ranks,
    ) -> None:
        self._model = model
        self._data = data
        self._folder = folder
        self._conditions = conditions
        self._settings = conditions.train
        self._ranks = ranks
        self._checkpoints = Checkpoints(folder.path)
        self._splitter = Splitter(self._settings.batch_tokens)
        self._sinks = Sinks()
        accumulator = Accumulator(model, self._settings, self._splitter, ranks)
        self._updater = Updater(accumulator, self._sinks)
        self._validator = Validator(model, data.valid, folder, self._splitter, ranks, self._sinks)
        self._state = TrainState()
        self._saved_step = 0

    def resume(self, step: int) -> None:
        record = self._checkpoints.restore(step, self._model, self._updater.optimizer)
        before, now = record.conditions, self._conditions
        self._state = state = record.state
        self._saved_step = state.step
        budgets = record.budgets
        room = (before.max_memory, before.train.batch_tokens, len(budgets))
        if room == (now.max_memory, now.train.batch_tokens, self._ranks.count):
            self._splitter.budget = min(budgets[self._ranks.index], now.train.batch_tokens)
        self._say(f"resuming after update {state.step}")
        for change in changed_settings(before, now):
            self._say(change)
        if state.position and not same_order(before.train, now.train):
            state.position = 0
            if self._ranks.is_first:
                warn(f"the order of the data has changed, so epoch {state.epoch} starts over")

    def run(self) -> None:
        state = self._state
        with deferred_interrupts() as interrupt, closing(self._sinks):
            if self._ranks.is_first:
                self._sinks.open(self._folder.path, state.step, self._settings.sinks)
            self._train(interrupt)
            self._save()
            if not self._reason_to_stop():
                self._say(f"saved update {state.step}; the same command resumes")
                return
            self._say(f"stopped after update {state.step}: {self._reason_to_stop()}")
            self._finish()

    def _reason_to_stop(self) -> str | None:
        settings, state = self._settings, self._state
        if state.epoch > settings.epochs:
            return f"epoch {settings.epochs} was the last"
        if settings.patience and state.stale_validations >= settings.patience:
            return f"no better validation NLL since update {state.best_step}"
        if settings.max_updates and state.step >= settings.max_updates:
            return f"the limit is {settings.max_updates} updates"
        return None

    def _plan(self) -> tuple[Corpus, list[Integers], int]:
        """This epoch's data and updates, and the step at which the last epoch will end."""
        settings, state = self._settings, self._state
        corpus = self._data.redraw(state.epoch) if self._data.redraw else self._data.train
        plan = plan_epoch(corpus.sizes, update_size(settings), settings.seed, state.epoch)
        epochs_left = settings.epochs - state.epoch + 1
        return corpus, plan, state.step - state.position + epochs_left * len(plan)

    def _train(self, interrupt: Interrupt) -> None:
        settings, state = self._settings, self._state
        if self._reason_to_stop():
            return
        corpus, plan, last_step = self._plan()
        if state.position >= len(plan):
            raise DamagedFile(self._checkpoints.path(state.step), "its position is past its epoch")
        total = min(last_step, settings.max_updates or last_step)
        with Progress("train", total, "update", state.step, not self._ranks.is_first) as bar:
            while True:
                state.step += 1
                rate = learning_rate(settings, state.step, last_step)
                status = self._updater.update(corpus, plan[state.position], rate, state)
                bar.update(1, status)
                self._after_update(len(plan))
                # Every rank must stop at the same update, whichever of them got the signal.
                number = max(self._ranks.gather(interrupt.number))
                if number and not interrupt.number:
                    interrupt.receive(number)
                if number or self._reason_to_stop():
                    return
                if state.position == 0:
                    corpus, plan, last_step = self._plan()

    def _after_update(self, updates_in_epoch: int) -> None:
        settings, state = self._settings, self._state
        state.position += 1
        epoch_ends = state.position == updates_in_epoch
        every = settings.validate_every
        validates = state.step % every == 0 if every else epoch_ends
        if validates:
            nll = self._validator.validate(state.step, state.epoch, settings.samples)
            state.validations.append((state.step, nll if math.isfinite(nll) else None))
        if epoch_ends:
            state.epoch, state.position = state.epoch + 1, 0
        if validates or state.step % settings.save_every == 0:
            self._save()

    def _save(self) -> None:
        state = self._state
        if self._saved_step == state.step:
            return
        self._saved_step = state.step
        budgets = self._ranks.gather(self._splitter.budget)

        def write() -> None:
            record = CheckpointRecord(state, self._conditions, budgets)
            self._checkpoints.save(Checkpoint.of(self._model, self._updater.optimizer, record))
            # So that the folder translates while the run goes on, and after a kill.
            if state.best_step in (None, state.step):
                chosen = WeightsRecord("best so far", [state.step])
                self._folder.save_weights(self._model.state_dict(), chosen)

        self._ranks.from_first(write)

    def _finish(self) -> None:
        state = self._state
        # It is saved, and the checkpoints that are compared need its room.
        self._updater.optimizer.state.clear()
        if state.last_validated(1) != [state.step]:
            # Off the schedule, so it counts for neither patience nor averaging: a stop must leave
            # no trace in a run that is resumed.
            epoch = state.epoch - (state.position == 0)
            self._validator.validate(state.step, epoch, self._settings.samples)
        weights, chosen = choose_weights(
            self._model, self._checkpoints, state, self._settings.average_last, self._validator
        )
        # Weights can be finite, and yet so large that no prediction is.
        unscored = self._data.valid is not None and chosen.validation_nll is None
        if unscored or not all(tensor.isfinite().all() for tensor in weights.values()):
            raise PreprocError(
                "the run has diverged; lower train.learning_rate, and train in another --workdir"
            )
        self._ranks.from_first(lambda: self._folder.save_weights(weights, chosen))
        self._say(f"{self._folder.path} now holds {chosen}")

    def _say(self, message: str) -> None:
        if self._ranks.is_first:
            note(message)
