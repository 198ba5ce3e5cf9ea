"""The gradient of one update, gathered over as many batches and ranks as it takes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from preproc.errors import PreprocError
from preproc.messages import warn
from preproc.nmt.data.batches import Corpus, Integers
from preproc.nmt.memory import Splitter, require_batch_room
from preproc.nmt.models.dropout import Noise
from preproc.nmt.models.loss import cross_entropy, total_entropy
from preproc.nmt.models.transformer import Transformer
from preproc.nmt.settings import TrainingSettings
from preproc.nmt.training.ranks import Ranks


@dataclass(frozen=True)
class Totals:
    """Sums over an update's target tokens."""

    sentences: int
    tokens: int
    loss: float
    nll: float
    entropy: float


@dataclass(frozen=True)
class Accumulator:
    model: Transformer
    settings: TrainingSettings
    splitter: Splitter
    ranks: Ranks

    @cached_property
    def parameters(self) -> list[torch.nn.Parameter]:
        return list(self.model.parameters())

    def accumulate(
        self, corpus: Corpus, rows: Integers, step: int, with_entropy: bool = False
    ) -> Totals:
        """Leave the gradient of the mean loss per target token in the parameters."""
        model, settings = self.model, self.settings
        rates = {model.settings.dropout, model.settings.attention_dropout}
        noise = Noise.draw(rates, settings.seed, step, model.device)

        def backward(piece: Integers) -> list[float]:
            require_batch_room(
                model,
                corpus.sizes[piece],
                all_layers=not settings.gradient_checkpointing,
                attention=model.settings.attention_dropout > 0,
            )
            own_noise = noise.at(torch.from_numpy(piece).to(model.device))
            mixed = settings.precision == "bfloat16"
            with torch.autocast(model.device.type, torch.bfloat16, enabled=mixed):
                states, targets = corpus.batch(piece, model.device).predict(model, own_noise)
                weight = model.output_weight
                loss, nll = cross_entropy(states, weight, targets, settings.label_smoothing)
                entropy = total_entropy(states, weight) if with_entropy else 0.0
            loss.backward()  # type: ignore[no-untyped-call]
            return [len(piece), len(targets), loss.item(), nll.item(), entropy]

        def give_up(row: int) -> None:
            raise PreprocError(
                f"out of memory on a single pair of {corpus.sizes[row]} tokens, which is not a "
                "long one; allow more memory, or use a smaller model"
            )

        def leave_out(row: int) -> None:
            # The pair is to blame only if it is long, and one of median length does fit.
            middle, size = len(corpus) // 2, corpus.sizes[row]
            usual = np.argpartition(corpus.sizes, middle)[middle : middle + 1]
            if size <= corpus.sizes[usual[0]]:
                give_up(row)
            # Twice, since adding to gradients takes more memory than making the first.
            Splitter(1).map(backward, usual.repeat(2), corpus.sizes, give_up)
            self.clear()
            warn(
                f"line {row + 1} of the training data ({size} tokens) does not fit in memory "
                f"by itself, and is left out of update {step}"
            )

        self.clear()
        share = self.ranks.share(rows)
        parts = self.splitter.map(backward, share, corpus.sizes, leave_out, undo=self.clear)
        own = np.reshape(parts, (-1, 5)).sum(0).tolist()
        sentences, tokens, loss, nll, entropy = self.ranks.total(own)
        self.ranks.total_gradients(self.parameters)
        # Divided last, since only now is it known how many tokens took part.
        if gradients := [p.grad for p in self.parameters if p.grad is not None]:
            torch._foreach_div_(gradients, tokens)
        return Totals(int(sentences), int(tokens), loss, nll, entropy)

    def clear(self) -> None:
        for parameter in self.parameters:
            parameter.grad = None
