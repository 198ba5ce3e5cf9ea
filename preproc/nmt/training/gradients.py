"""The gradient of one update, gathered over as many batches and ranks as it takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from preproc.errors import PreprocError
from preproc.messages import warn
from preproc.nmt.data.batches import Batch, Corpus, Integers, cut
from preproc.nmt.memory import Splitter, is_out_of_memory, require_batch_room
from preproc.nmt.models.dropout import BatchNoise, Noise
from preproc.nmt.models.loss import cross_entropy, total_entropy
from preproc.nmt.models.transformer import Transformer
from preproc.nmt.settings import TrainingSettings
from preproc.nmt.training.gradient_sum import GradientSum
from preproc.nmt.training.precision import autocast, choose_precision, cuda_kernels
from preproc.nmt.training.ranks import Ranks


class Update(NamedTuple):
    step: int
    corpus: Corpus
    # The rows of all ranks.
    batches: Sequence[Integers]
    # In a mixture, the row at which each corpus ends.
    ends: Sequence[int] = ()


@dataclass(frozen=True)
class Totals:
    """Sums over an update's target tokens."""

    sentences: int
    tokens: int
    loss: float
    nll: float
    entropy: float
    # The sentences, the tokens and the NLL of each of the update's `ends`.
    by_corpus: list[list[float]]


class _Pass(NamedTuple):
    rows: Integers
    tokens: int
    # These two stay on the device until the update ends, since reading them waits for it.
    loss: Tensor
    # For each token.
    nll: Tensor
    entropy: float


class Feeder:
    """Puts batches and their dropout on the device. It keeps the last one for a second call."""

    def __init__(self, model: Transformer, seed: int) -> None:
        self._model, self._seed = model, seed
        self._noise: tuple[int, Noise] | None = None
        self._last: tuple[object, tuple[Batch, BatchNoise]] | None = None

    def load(self, update: Update, rows: Integers) -> tuple[Batch, BatchNoise]:
        model, key = self._model, (update.step, id(update.corpus), rows.tobytes())
        if self._noise is None or self._noise[0] != update.step:
            drawn = Noise.draw(model.settings, self._seed, update.step, model.device)
            self._noise = update.step, drawn
        if self._last is None or self._last[0] != key:
            self._last = None
            batch = update.corpus.batch(rows, model.device)
            source = None if batch.source is None else batch.source.size(1)
            self._last = key, (batch, self._noise[1].for_batch(rows, source, batch.target.size(1)))
        return self._last[1]


class Accumulator:
    def __init__(
        self, model: Transformer, settings: TrainingSettings, splitter: Splitter, ranks: Ranks
    ) -> None:
        self.model, self.settings, self.splitter, self.ranks = model, settings, splitter, ranks
        self.precision = choose_precision(settings.precision, model.device)
        self.parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        self._feeder = Feeder(model, settings.seed)
        self._sum = GradientSum(self.parameters, ranks)

    def accumulate(
        self,
        update: Update,
        *,
        upcoming: Update | None = None,
        loss_scale: float = 1.0,
        with_entropy: bool = False,
    ) -> Totals:
        """Leave the gradient of the mean loss per target token in the parameters."""
        share, sizes = self.ranks.share_batches(update.batches), update.corpus.sizes
        sentences_left = 0

        def start() -> None:
            nonlocal sentences_left
            sentences_left = sum(map(len, share))
            self.clear()
            self._sum.start_over()

        def backward(rows: Integers) -> _Pass:
            nonlocal sentences_left
            sentences_left -= len(rows)
            if not sentences_left:
                self._sum.begin_last_batch()
            return self._backward(update, rows, loss_scale=loss_scale, with_entropy=with_entropy)

        start()
        with cuda_kernels(self.precision):
            passes = self.splitter.map_batches(
                backward,
                share,
                sizes,
                leave_out=lambda row: self._leave_out(update, row),
                undo=start,
            )
        if upcoming is not None:
            self._prefetch(upcoming)
        own = [
            [len(it.rows), it.tokens, it.loss.item(), it.nll.sum().item(), it.entropy]
            for it in passes
        ]
        figures = [*np.reshape(own, (-1, 5)).sum(0), *_by_corpus(update, passes).flat]
        sentences, tokens, loss, nll, entropy, *by_corpus = self._sum.finish([*map(float, figures)])
        # Divided last, since only now is it known how many tokens took part.
        if gradients := [p.grad for p in self.parameters if p.grad is not None]:
            torch._foreach_div_(gradients, tokens * loss_scale)
        return Totals(
            int(sentences), int(tokens), loss, nll, entropy, np.reshape(by_corpus, (-1, 3)).tolist()
        )

    def clear(self) -> None:
        for parameter in self.parameters:
            parameter.grad = None

    def _backward(
        self, update: Update, rows: Integers, *, loss_scale: float = 1.0, with_entropy: bool = False
    ) -> _Pass:
        model, settings = self.model, self.settings
        require_batch_room(
            model,
            update.corpus.sizes[rows],
            all_layers=not settings.gradient_checkpointing,
            attention=model.settings.attention_dropout > 0,
        )
        batch, noise = self._feeder.load(update, rows)
        with autocast(self.precision, model.device):
            states, targets = batch.predict(model, noise)
            weight = model.output_weight
            loss, nll = cross_entropy(states, weight, targets, settings.label_smoothing)
            entropy = total_entropy(states, weight) if with_entropy else 0.0
        loss.backward(torch.full_like(loss, loss_scale))  # type: ignore[no-untyped-call]
        return _Pass(rows, len(targets), loss.detach(), nll, entropy)

    def _prefetch(self, update: Update) -> None:
        """Load an update's first batch while a GPU is still busy with the update before."""
        for rows in self.ranks.share_batches(update.batches)[:1]:
            try:
                self._feeder.load(update, cut(rows, update.corpus.sizes, self.splitter.budget)[0])
            except (MemoryError, RuntimeError) as error:
                # The batch's own turn deals with a shortage.
                if not is_out_of_memory(error):
                    raise

    def _leave_out(self, update: Update, row: int) -> None:
        sizes = update.corpus.sizes

        def give_up(row: int) -> None:
            raise PreprocError(
                f"out of memory on a single pair of {sizes[row]} tokens, which is not a "
                "long one; allow more memory, or use a smaller model"
            )

        # The pair is to blame only if it is long, and one of median length does fit.
        middle = len(sizes) // 2
        usual = np.argpartition(sizes, middle)[middle : middle + 1]
        if sizes[row] <= sizes[usual[0]]:
            give_up(row)
        # Twice, since adding to gradients takes more memory than making the first.
        Splitter(1).map(lambda rows: self._backward(update, rows), usual.repeat(2), sizes, give_up)
        self.clear()
        warn(
            f"line {row + 1} of the training data ({sizes[row]} tokens) does not fit in memory "
            f"by itself, and is left out of update {update.step}"
        )


def _by_corpus(update: Update, passes: Sequence[_Pass]) -> NDArray[np.float64]:
    sums = np.zeros((len(update.ends), 3))
    for done in passes if update.ends else ():
        lengths = [len(update.corpus.target[row]) for row in done.rows.tolist()]
        nll = np.add.reduceat(done.nll.cpu().double().numpy(), np.cumsum([0, *lengths[:-1]]))
        corpora = np.searchsorted(update.ends, done.rows, side="right")
        np.add.at(sums, corpora, np.column_stack([np.ones(len(lengths)), lengths, nll]))
    return sums
