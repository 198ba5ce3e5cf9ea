"""The gradient of one update: its batches' passes, in the chosen precision, on all ranks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from preproc.errors import PreprocError
from preproc.messages import warn
from preproc.nmt.data.batches import Batch, Corpus, Integers, cut
from preproc.nmt.evaluation.likelihood import Likelihood
from preproc.nmt.memory import Splitter, suppress_shortage
from preproc.nmt.models.interface import TOKEN, LossSum, Model
from preproc.nmt.modules.dropout import Noise
from preproc.nmt.settings import Precision, TrainingSettings
from preproc.nmt.training.ranks import GradientSum, Ranks

HALF_TYPES = {"bfloat16": torch.bfloat16, "float16": torch.float16}


class Update(NamedTuple):
    """The data of one step of the optimizer."""

    step: int
    corpus: Corpus
    # Each batch's rows in the corpus, for all ranks together.
    batches: Sequence[Integers]
    # In a mixture, the row at which each corpus ends.
    ends: Sequence[int] = ()


@dataclass(frozen=True)
class Totals:
    """Sums over all batches and ranks of an update."""

    sentences: int
    # All losses together, with smoothing.
    loss: float
    # The entropy of the target tokens' predictions.
    entropy: float
    likelihood: Likelihood
    # In a mixture, the sentences, the tokens and the NLL of each corpus.
    by_corpus: list[list[float]]


class _Pass(NamedTuple):
    """The result of one batch's forward and backward pass."""

    rows: Integers
    # The sums of each loss. They stay on the device until the update ends, as reading them blocks.
    sums: dict[str, LossSum]

    def figures(self, losses: Sequence[str]) -> list[float]:
        """The sentences, the loss and the entropy, and then the `figures` of a `Likelihood`."""
        sums = [self.sums[name] for name in losses]
        likelihood = (figure for part in sums for figure in (part.nll.sum().item(), len(part.nll)))
        loss = sum(part.total.item() for part in sums)
        return [len(self.rows), loss, self.sums[TOKEN].entropy, *likelihood]


class Accumulator:
    """Runs an update's batches, split further if memory is short, and sums their gradients."""

    def __init__(
        self, model: Model, settings: TrainingSettings, splitter: Splitter, ranks: Ranks
    ) -> None:
        self.model, self.settings, self.splitter, self.ranks = model, settings, splitter, ranks
        self.precision = choose_precision(settings.precision, model.device)
        self.parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        # An update's dropout is drawn once, for all its batches.
        self._noise = lru_cache(1)(partial(Noise.draw, model.settings, settings.seed))
        # The last batch that was put on the device, by its update and its rows.
        self._loaded: dict[object, Batch] = {}
        self._sum = GradientSum(self.parameters, ranks)

    def accumulate(
        self,
        update: Update,
        *,
        upcoming: Update | None = None,
        loss_scale: float = 1.0,
        with_entropy: bool = False,
    ) -> Totals:
        """Leave the gradient of the mean loss per target token in the parameters.

        The first batch of the `upcoming` update is loaded meanwhile. `loss_scale` is for float16:
        it multiplies the loss, and is divided out of the gradient again.
        """
        share = self.ranks.share_batches(update.batches)

        def start() -> None:
            self.clear()
            self._sum.begin_update(sum(map(len, share)))

        def backward(rows: Integers) -> _Pass:
            self._sum.begin_batch(len(rows))
            return self._backward(update, rows, loss_scale=loss_scale, with_entropy=with_entropy)

        start()
        with cuda_kernels(self.precision):
            passes = self.splitter.map(
                backward,
                share,
                update.corpus.sizes,
                leave_out=lambda row: self._leave_out(update, row),
                undo=start,
            )
        if upcoming is not None:
            self._prefetch(upcoming)
        # All sums go to the other ranks as one flat list: the passes' figures, then the corpora's.
        losses = self.model.losses
        count = 3 + 2 * len(losses)
        rank_figures = np.reshape([done.figures(losses) for done in passes], (-1, count)).sum(0)
        figures = self._sum.finish([*map(float, [*rank_figures, *_by_corpus(update, passes).flat])])
        sentences, loss, entropy = figures[:3]
        likelihood = Likelihood(losses, figures[3:count])
        # The division comes last, since only now is the number of tokens known.
        if gradients := [p.grad for p in self.parameters if p.grad is not None]:
            torch._foreach_div_(gradients, likelihood.tokens * loss_scale)
        by_corpus = np.reshape(figures[count:], (-1, 3)).tolist()
        return Totals(int(sentences), loss, entropy, likelihood, by_corpus)

    def clear(self) -> None:
        """Drop the gradients."""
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
        batch = self._load(update, rows)
        with autocast(self.precision, model.device):
            sums = model.loss(batch, settings.label_smoothing, with_entropy=with_entropy)
        totals = [loss.total for loss in sums.values()]
        torch.autograd.backward(totals, [torch.full_like(total, loss_scale) for total in totals])
        return _Pass(
            rows, {name: loss._replace(total=loss.total.detach()) for name, loss in sums.items()}
        )

    def _load(self, update: Update, rows: Integers) -> Batch:
        """Put a batch on the device, unless it is there from `_prefetch`."""
        key = update.step, id(update.corpus), rows.tobytes()
        if key not in self._loaded:
            self._loaded.clear()
            noise = self._noise(update.step, self.model.device)
            self._loaded[key] = self.model.batch(update.corpus, rows, noise)
        return self._loaded[key]

    def _prefetch(self, update: Update) -> None:
        """Load an update's first batch while a GPU is still busy with the update before."""
        for rows in self.ranks.share_batches(update.batches)[:1]:
            with suppress_shortage():  # a shortage is dealt with when the batch's turn comes
                self._load(update, cut(rows, update.corpus.sizes, self.splitter.budget)[0])

    def _leave_out(self, update: Update, row: int) -> None:
        """Skip a pair that does not fit in memory alone, or fail if no usual pair would fit."""
        sizes = update.corpus.sizes

        def give_up(row: int) -> None:
            raise PreprocError(
                f"out of memory on a single pair of {sizes[row]} tokens, which is not a "
                "long one; allow more memory, or use a smaller model"
            )

        # The pair is to blame only if it is long, and a pair of median length does fit.
        middle = len(sizes) // 2
        usual = np.argpartition(sizes, middle)[middle : middle + 1]
        if sizes[row] <= sizes[usual[0]]:
            give_up(row)
        # Run that pair twice, since adding to gradients takes more memory than making them.
        Splitter(1).map(
            lambda rows: self._backward(update, rows), [usual.repeat(2)], sizes, give_up
        )
        self.clear()
        warn(
            f"line {row + 1} of the training data ({sizes[row]} tokens) does not fit in memory "
            f"by itself, and is left out of update {update.step}"
        )


def _by_corpus(update: Update, passes: Sequence[_Pass]) -> NDArray[np.float64]:
    """A row for each corpus of a mixture: its sentences, its target tokens and its NLL."""
    sums = np.zeros((len(update.ends), 3))
    for done in passes if update.ends else ():
        corpora = np.searchsorted(update.ends, done.rows, side="right")
        sums[:, 0] += np.bincount(corpora, minlength=len(sums))
        for name, loss in done.sums.items():
            of_tokens = corpora[loss.sentences.cpu().numpy()]
            sums[:, 2] += np.bincount(of_tokens, loss.nll.cpu().numpy(), len(sums))
            if name == TOKEN:
                sums[:, 1] += np.bincount(of_tokens, minlength=len(sums))
    return sums


def choose_precision(precision: Precision, device: torch.device) -> Precision:
    """Resolve `auto`: bfloat16 from Ampere on, float16 on Volta and Turing, and else float32."""
    if precision != "auto":
        return precision
    generation = torch.cuda.get_device_capability(device)[0] if device.type == "cuda" else 0
    return "bfloat16" if generation >= 8 else "float16" if generation == 7 else "float32"


def autocast(precision: Precision, device: torch.device) -> torch.autocast:
    kind = device.type if precision in HALF_TYPES else "cpu"
    return torch.autocast(kind, HALF_TYPES.get(precision), enabled=precision in HALF_TYPES)


@contextmanager
def cuda_kernels(precision: Precision) -> Iterator[None]:
    """Within the block, allow TF32 unless `precision` is float32, and avoid cuDNN's attention."""
    cuda = torch.backends.cuda
    # torch 2.9 renamed the switch, and fails if a program uses both names.
    name, off, on = (
        ("allow_tf32", False, True)
        if torch.__version__ < "2.9"
        else ("fp32_precision", "ieee", "tf32")
    )
    before = getattr(cuda.matmul, name), cuda.cudnn_sdp_enabled()  # type: ignore[no-untyped-call]
    setattr(cuda.matmul, name, off if precision == "float32" else on)
    # cuDNN's attention plans each new shape for about a second, and an epoch has hundreds.
    cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        setattr(cuda.matmul, name, before[0])
        cuda.enable_cudnn_sdp(before[1])
