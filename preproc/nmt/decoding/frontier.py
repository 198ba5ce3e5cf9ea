"""The unfinished hypotheses of a batch: what beam search and sampling have in common."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from preproc.errors import PreprocError
from preproc.nmt.batches import pad
from preproc.nmt.decoding.tasks import Task
from preproc.nmt.model.transformer import Transformer
from preproc.text.dictionary import EOS


def top(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`values.topk(count)` for a matrix, a few times faster on rows as long as a vocabulary."""
    rows, length = values.shape
    depth = math.gcd(length, 16)
    if length < 4 * depth * count:
        return values.topk(min(count, length))
    # The largest values lie in the columns with the largest maxima, and maxima are cheap.
    columns = values.view(rows, depth, -1).amax(1).topk(count).indices
    starts = torch.arange(0, length, length // depth, device=values.device)
    places = (columns[:, :, None] + starts).flatten(1)
    best, chosen = values.gather(1, places).topk(count)
    return best, places.gather(1, chosen)


class Frontier:
    """Each task has the same number of consecutive rows, which is 1 until the first `advance`."""

    def __init__(self, model: Transformer, tasks: Sequence[Task], banned: Tensor) -> None:
        self.tasks = list(tasks)
        self._model = model
        self._banned = banned
        sources = [task.source for task in tasks if task.source is not None]
        self._state = model.start(pad(sources, model.device) if sources else None)
        # As much of the prompts as all have is read in one pass, and the rest is forced.
        common = min(len(task.prompt) for task in tasks)
        self._history = pad([[EOS, *task.prompt[:common]] for task in tasks], model.device)

    @property
    def width(self) -> int:
        return len(self._history) // len(self.tasks)

    def written(self, task: Task) -> int:
        """How many new tokens the task has. Negative while its prompt is being read."""
        return self._history.size(1) - 1 - len(task.prompt)

    def ids(self, row: int) -> list[int]:
        return self._history[row, 1 + len(self.tasks[row // self.width].prompt) :].tolist()

    def best_next(self, count: int) -> tuple[Tensor, Tensor]:
        """Each row's likeliest permitted tokens: their log-probabilities, and their ids."""
        logits = self._model.step(self._history[:, self._state.length :], self._state)
        scores = torch.log_softmax(logits, 1, out=logits)
        if scores[:, EOS].isnan().any():
            raise PreprocError("the model's predictions are not numbers; its training diverged")
        scores.index_fill_(1, self._banned, -math.inf)
        by_task = scores.view(len(self.tasks), self.width, -1)
        for number, task in enumerate(self.tasks):
            written = self.written(task)
            if written < 0:
                by_task[number].fill_(-math.inf)[:, task.prompt[written]] = 0
            elif written >= task.max_length:
                by_task[number, :, :EOS] = by_task[number, :, EOS + 1 :] = -math.inf
        if self._history.size(1) == 1:
            # An empty line is no translation.
            scores[:, EOS] = -math.inf
        return top(scores, count)

    def advance(self, going_on: list[int], rows: Tensor, tokens: Tensor) -> None:
        """Keep these tasks. `rows` and `tokens` hold, for every task, what to extend by what."""
        finished = len(going_on) < len(self.tasks)
        kept = torch.tensor(going_on, dtype=torch.long, device=rows.device)
        rows, tokens = rows[kept].flatten(), tokens[kept].flatten()
        self.tasks = [self.tasks[number] for number in going_on]
        self._state.select(rows, kept if finished else None)
        self._history = torch.cat([self._history[rows], tokens[:, None]], 1)
