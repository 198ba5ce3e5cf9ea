"""The training loop."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import accumulate

from preproc.dataset.mixture import MixturePart
from preproc.errors import DamagedFile, PreprocError
from preproc.nmt.data.batches import Corpus, Integers, draw_rows, plan_epoch
from preproc.nmt.memory import Splitter
from preproc.nmt.models.interface import Model
from preproc.nmt.store.checkpoints import CheckpointRecord, Checkpoints, RunConditions, TrainState
from preproc.nmt.store.metrics import NAMES, Measured, Row, is_better
from preproc.nmt.store.model_folder import ModelFolder, WeightsRecord
from preproc.nmt.training.averaging import choose_weights, score_kept
from preproc.nmt.training.fine_tuning import Freezer
from preproc.nmt.training.gradients import Accumulator, Update
from preproc.nmt.training.interrupts import DeferredInterrupt
from preproc.nmt.training.ranks import Ranks
from preproc.nmt.training.sinks import Sinks
from preproc.nmt.training.updates import Updater, learning_rate
from preproc.nmt.training.validation import ValidationSet, Validator
from preproc.progress import Progress


class Trainer:
    """Runs the updates of one rank, validates and saves, and at the end chooses the weights."""

    def __init__(
        self,
        model: Model,
        folder: ModelFolder,
        conditions: RunConditions,
        ranks: Ranks,
        *,
        last: CheckpointRecord | None,
        corpus_of: Callable[[int], Corpus],
        parts: Sequence[MixturePart],
        valid: dict[str, ValidationSet],
    ) -> None:
        """`last` is the checkpoint to resume from, if any.

        `corpus_of` returns the training data of an epoch, which subword sampling varies. In a
        mixture, `parts` are the corpora that lie end to end in that data.
        """
        self._model, self._folder, self._ranks = model, folder, ranks
        self._conditions, self._settings = conditions, conditions.train
        self._corpus_of, self._parts = corpus_of, parts
        self._checkpoints = Checkpoints(folder.path)
        self._splitter = Splitter(self._settings.batch_tokens)
        self._sinks = Sinks()
        self._state = last.state if last else TrainState()
        self._saved_step = self._state.step
        moments = self._checkpoints.restore(last.state.step, model) if last else {}
        # Freeze before the optimizer and the ranks' sum are built, as they take only the rest.
        origin = folder.description.origin
        old_ids = {
            stream: origin.ids[codec.name] for stream, codec in folder.codecs.items() if origin
        }
        freezer = Freezer(model, self._settings.freeze, old_ids)
        self._updater = Updater(
            Accumulator(model, self._settings, self._splitter, ranks), freezer, self._sinks
        )
        self._updater.optimizer.state.update(moments)
        self._validator = Validator(
            model, valid, self._settings, self._splitter, ranks, self._sinks
        )
        # The scores of each validation that this process has done, by step.
        self._validated: dict[int, Measured] = {}
        if last:
            self._adapt_since(last)

    def _adapt_since(self, record: CheckpointRecord) -> None:
        """Say which settings have changed since the checkpoint, and drop what they outdate."""
        before, now, state = record.conditions, self._conditions, self._state
        # The batch size that was found to fit holds only under the same limits.
        limits = (before.max_memory, before.train.batch_tokens, len(record.budgets))
        if limits == (now.max_memory, now.train.batch_tokens, self._ranks.count):
            self._splitter.budget = min(record.budgets[self._ranks.index], now.train.batch_tokens)
        self._ranks.note(f"resuming after update {state.step}")
        for change in now.changes_since(before):
            self._ranks.note(change)
        if state.position and before.data_order != now.data_order:
            state.position, state.by_corpus = 0, []
            self._ranks.warn(
                f"the order of the data has changed, so epoch {state.epoch} starts over"
            )

    def run(self) -> None:
        """Train until the run is finished or interrupted."""
        state = self._state
        with DeferredInterrupt() as interrupt, closing(self._sinks):
            if self._ranks.is_first:
                self._sinks.open(self._folder.path, state.step, self._settings.sinks)
            self._ranks.wait_for_all()
            if self._settings.init_from and state.step == 0:
                # The parent's scores, to compare with. They count for neither best nor patience.
                initial = self._validate(epoch=0)
                state.initial = initial if math.isfinite(initial["nll"]) else None
            score_kept(self._checkpoints, state, self._validator)
            if not self._reason_to_stop():
                self._train(interrupt)
            self._save()
            if reason := self._reason_to_stop():
                self._ranks.note(f"stopped after update {state.step}: {reason}")
                self._finish()
            else:
                self._ranks.note(f"saved update {state.step}; the same command resumes")

    def _reason_to_stop(self) -> str | None:
        settings, state, metric = self._settings, self._state, self._settings.choose_by
        if state.epoch > settings.epochs:
            return f"epoch {settings.epochs} was the last"
        if settings.patience and state.stale_validations(metric) >= settings.patience:
            return f"no better validation {NAMES[metric]} since update {state.best_step(metric)}"
        if settings.max_updates is not None and state.step >= settings.max_updates:
            return f"the limit is {settings.max_updates} updates"
        return None

    def _plan(self) -> tuple[Corpus, list[list[Integers]], int]:
        """This epoch's data, the batches of each of its updates, and the run's last step."""
        settings, state = self._settings, self._state
        corpus = self._corpus_of(state.epoch)
        budget, count = settings.batching
        lines, draws = [part.lines for part in self._parts], self._conditions.draws
        rows = draw_rows(lines, draws, seed=settings.seed, epoch=state.epoch) if draws else None
        plan = plan_epoch(
            corpus.sizes, budget, seed=settings.seed, epoch=state.epoch, count=count, rows=rows
        )
        self._ranks.wait_for_all()
        epochs_left = settings.epochs - state.epoch + 1
        return corpus, plan, state.step - state.position + epochs_left * len(plan)

    def _train(self, interrupt: DeferredInterrupt) -> None:
        """Do updates until there is a reason to stop, or a signal."""
        settings, state = self._settings, self._state
        corpus, plan, last_step = self._plan()
        if state.position >= len(plan):
            raise DamagedFile(self._checkpoints.path(state.step), "its position is past its epoch")
        total = min(last_step, settings.max_updates or last_step)
        corpus_ends = [*accumulate(part.lines for part in self._parts)]
        with Progress("train", total, "update", state.step, not self._ranks.is_first) as bar:
            while True:
                state.step += 1
                rate = learning_rate(settings, state.step, last_step)
                # This update and, unless the epoch ends with it, the next, which is loaded ahead.
                updates = (
                    Update(step, corpus, batches, corpus_ends)
                    for step, batches in enumerate(
                        plan[state.position : state.position + 2], state.step
                    )
                )
                bar.update(1, self._updater.update(next(updates), next(updates, None), rate, state))
                self._after_update(len(plan))
                # Every rank must stop at the same update, whichever of them got the signal.
                signal = max(self._ranks.gather(interrupt.number))
                if signal and not interrupt.number:
                    interrupt.receive(signal)
                if signal or self._reason_to_stop():
                    return
                if state.position == 0:
                    corpus, plan, last_step = self._plan()

    def _after_update(self, updates_in_epoch: int) -> None:
        """Advance in the epoch, and validate and save if that is due."""
        settings, state = self._settings, self._state
        state.position += 1
        epoch_ends = state.position == updates_in_epoch
        every = settings.validate_every
        validates = state.step % every == 0 if every else epoch_ends
        if validates:
            state.add_validation(self._validate(state.epoch))
            state.by_corpus = []
        if epoch_ends:
            state.epoch, state.position = state.epoch + 1, 0
        if validates or state.step % settings.save_every == 0:
            self._save()

    def _validate(self, epoch: int) -> Measured:
        """Validate, and log how much each corpus was trained on since the last scheduled time."""
        state = self._state
        total = sum(sentences for sentences, _, _ in state.by_corpus)
        rows: list[Row] = [
            {
                "epoch": epoch,
                "name": part.name,
                "sentences": int(sentences),
                "share": sentences / total,
                "tokens": int(tokens),
                "nll": nll / tokens if tokens else "",
            }
            for part, (sentences, tokens, nll) in zip(self._parts, state.by_corpus, strict=False)
            if total
        ]
        self._sinks.write("corpora", state.step, rows)
        self._validated[state.step] = self._validator.validate(state.step, epoch)
        return self._validated[state.step]

    def _save(self) -> None:
        state = self._state
        if self._saved_step == state.step:
            return
        self._saved_step = state.step
        budgets = self._ranks.gather(self._splitter.budget)

        def write() -> None:
            self._checkpoints.save(
                self._model,
                self._updater.optimizer,
                CheckpointRecord(state, self._conditions, budgets),
            )
            # Keep the best weights so far, so that the folder is usable now and after a kill.
            if state.best_step(self._settings.choose_by) in (None, state.step):
                self._folder.save_weights(
                    self._model.state_dict(), WeightsRecord("best so far", [state.step])
                )

        self._ranks.from_first(write)

    def _finish(self) -> None:
        """Write the weights that validate best: the last, the best or the averaged ones."""
        state, metric = self._state, self._settings.choose_by
        # The optimizer's state is saved, and the checkpoints that are compared need its memory.
        self._updater.optimizer.state.clear()
        if state.step in self._validated:
            last_scores = self._validated[state.step]
        elif state.last_validated(1) == [state.step]:  # logged before this process resumed
            last_scores = self._validator.measure()
        else:
            # This validation is off the schedule, and counts for neither patience nor averaging,
            # since a stop must leave no trace in a run that is resumed.
            last_scores = self._validate(state.epoch - (state.position == 0))
        weights, chosen = choose_weights(self._checkpoints, state, self._validator, last_scores)
        # Weights can be finite, and yet so large that no prediction is.
        unscored = self._validator.sets and chosen.validation_nll is None
        if unscored or not all(tensor.isfinite().all() for tensor in weights.values()):
            raise PreprocError(
                "the run has diverged; lower train.learning_rate, and train in another --workdir"
            )
        self._ranks.from_first(lambda: self._folder.save_weights(weights, chosen))
        self._ranks.note(f"{self._folder.path} now holds {chosen}")
        if state.initial and chosen.validation_nll is not None:
            reached: Measured = {"nll": chosen.validation_nll, **chosen.scores}
            if is_better(state.initial, reached, metric):
                self._ranks.warn(
                    f"the validation {NAMES[metric]} was better before fine-tuning, at "
                    f"{state.initial[metric]:.4g}; lower train.learning_rate, or validate on text "
                    "like the new corpora"
                )
