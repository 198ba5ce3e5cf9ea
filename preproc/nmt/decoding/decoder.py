"""Runs a search over any number of tasks, in batches that fit in memory."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch

from preproc.errors import PreprocError
from preproc.messages import warn
from preproc.nmt.batches import Integers
from preproc.nmt.decoding.beam import beam_search
from preproc.nmt.decoding.frontier import Frontier
from preproc.nmt.decoding.sampling import sample
from preproc.nmt.decoding.tasks import Candidate, Search, Task
from preproc.nmt.memory import Splitter
from preproc.nmt.model.transformer import Transformer

# Tokens in a batch, with every beam counted.
BATCH_TOKENS = 8192
# Subwords. If so short a line does not fit, the settings are to blame, and few lines would.
ORDINARY_LENGTH = 50

Deliver = Callable[[Task, list[Candidate]], None]


def translation_task(line: int, source: Sequence[int]) -> Task:
    return Task(line, source, (), 2 * len(source) + 10)


class Decoder:
    def __init__(
        self, model: Transformer, banned: Sequence[int], batch_tokens: int = BATCH_TOKENS
    ) -> None:
        self._model = model
        self._banned = torch.tensor(banned, device=model.device)
        self.splitter = Splitter(batch_tokens)

    def decode(self, tasks: Sequence[Task], search: Search) -> list[list[Candidate]]:
        found: dict[Task, list[Candidate]] = {}
        self.stream(tasks, search, found.__setitem__)
        return [found[task] for task in tasks]

    @torch.inference_mode()
    def stream(self, tasks: Sequence[Task], search: Search, deliver: Deliver) -> None:
        """Deliver each task's `search.nbest` candidates as soon as it finishes."""
        delivered = set()

        def work(rows: Integers) -> None:
            batch = [tasks[row] for row in rows]
            batch = [task for task in batch if task not in delivered and not task.cancelled]
            for task, candidates in self._search(batch, search) if batch else ():
                deliver(task, candidates)
                delivered.add(task)

        def leave_out(row: int) -> None:
            task = tasks[row]
            if len(task.source or task.prompt) < ORDINARY_LENGTH:
                remedy = " or use a smaller beam" if search.width > 1 else ""
                raise PreprocError(
                    f"out of memory on line {task.line + 1} alone, which is not a long one; "
                    f"allow more memory{remedy}"
                )
            warn(f"line {task.line + 1} does not fit in memory; nothing is written for it")
            deliver(task, [Candidate([], -np.inf)] * search.nbest)

        lengths = [len(t.source) if t.source else len(t.prompt) + t.max_length for t in tasks]
        self.splitter.map(work, np.arange(len(tasks)), np.array(lengths) * search.width, leave_out)

    def _search(self, tasks: list[Task], search: Search) -> Iterator[tuple[Task, list[Candidate]]]:
        if search.width > 1:
            yield from beam_search(Frontier(self._model, tasks, self._banned), search)
            return
        drawn = defaultdict(list)
        for draw in range(search.nbest):
            for task, candidate in sample(Frontier(self._model, tasks, self._banned), search, draw):
                drawn[task].append(candidate)
                if len(drawn[task]) == search.nbest:
                    yield task, sorted(drawn[task], key=lambda candidate: -candidate.score)
