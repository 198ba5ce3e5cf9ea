"""The gradient of one update, gathered over as many batches and ranks as it takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from preproc.errors import PreprocError
from preproc.messages import warn
from preproc.nmt.data.batches import Batch, Corpus, Integers, cut
from preproc.nmt.evaluation.likelihood import Likelihood
from preproc.nmt.memory import Splitter, is_out_of_memory
from preproc.nmt.models.interface import TOKEN, LossSum, Model
from preproc.nmt.modules.dropout import Noise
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
    """Sums over an update."""

    sentences: int
    # All losses together, with smoothing.
    loss: float
    # That of the target tokens' predictions.
    entropy: float
    likelihood: Likelihood
    # The sentences, the tokens and the NLL of each of the update's `ends`.
    by_corpus: list[list[float]]


class _Pass(NamedTuple):
    rows: Integers
    # They stay on the device until the update ends, since reading them waits for it.
    sums: dict[str, LossSum]

    def figures(self, losses: Sequence[str]) -> list[float]:
        own = [self.sums[name] for name in losses]
        likelihood = (figure for it in own for figure in (it.nll.sum().item(), len(it.nll)))
        loss = sum(it.total.item() for it in own)
        return [len(self.rows), loss, self.sums[TOKEN].entropy, *likelihood]


class Feeder:
    """Puts batches and their dropout on the device. It keeps the last one for a second call."""

    def __init__(self, model: Model, seed: int) -> None:
        self._model, self._seed = model, seed
        self._noise: tuple[int, Noise] | None = None
        self._last: tuple[object, Batch] | None = None

    def load(self, update: Update, rows: Integers) -> Batch:
        model, key = self._model, (update.step, id(update.corpus), rows.tobytes())
        if self._noise is None or self._noise[0] != update.step:
            drawn = Noise.draw(model.settings, self._seed, update.step, model.device)
            self._noise = update.step, drawn
        if self._last is None or self._last[0] != key:
            self._last = None
            self._last = key, model.batch(update.corpus, rows, self._noise[1])
        return self._last[1]


class Accumulator:
    def __init__(
        self, model: Model, settings: TrainingSettings, splitter: Splitter, ranks: Ranks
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
        losses = self.model.losses
        count = 3 + 2 * len(losses)
        own = np.reshape([it.figures(losses) for it in passes], (-1, count)).sum(0)
        figures = self._sum.finish([*map(float, [*own, *_by_corpus(update, passes).flat])])
        (sentences, loss, entropy), likelihood = (
            figures[:3],
            Likelihood.of(losses, figures[3:count]),
        )
        # Divided last, since only now is it known how many tokens took part.
        if gradients := [p.grad for p in self.parameters if p.grad is not None]:
            torch._foreach_div_(gradients, likelihood.tokens * loss_scale)
        by_corpus = np.reshape(figures[count:], (-1, 3)).tolist()
        return Totals(int(sentences), loss, entropy, likelihood, by_corpus)

    def clear(self) -> None:
        for parameter in self.parameters:
            parameter.grad = None

    def _backward(
        self, update: Update, rows: Integers, *, loss_scale: float = 1.0, with_entropy: bool = False
    ) -> _Pass:
        model, settings = self.model, self.settings
        model.require_batch_room(
            update.corpus.sizes[rows],
            all_layers=not settings.gradient_checkpointing,
            attention=model.settings.attention_dropout > 0,
        )
        batch = self._feeder.load(update, rows)
        with autocast(self.precision, model.device):
            sums = model.loss(batch, settings.label_smoothing, with_entropy=with_entropy)
        totals = [it.total for it in sums.values()]
        torch.autograd.backward(totals, [torch.full_like(it, loss_scale) for it in totals])
        return _Pass(
            rows, {name: it._replace(total=it.total.detach()) for name, it in sums.items()}
        )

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
        corpora = np.searchsorted(update.ends, done.rows, side="right")
        np.add.at(sums[:, 0], corpora, 1)
        for name, own in done.sums.items():
            of_tokens = corpora[own.sentences.cpu().numpy()]
            sums[:, 1] += np.bincount(of_tokens, None, len(sums)) * (name == TOKEN)
            sums[:, 2] += np.bincount(of_tokens, own.nll.cpu().numpy(), len(sums))
    return sums
