"""Adding up the ranks' gradients while the backward pass is still making them."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from preproc.nmt.training.ranks import BUCKET_SIZE, Ranks

# Even a small model gets this many buckets, so that its sum overlaps with its backward pass.
MIN_BUCKETS = 4


class GradientSum:
    """Sends the gradients in buckets, in a fixed order, as an update's last batch completes them.

    What is sent is a copy. So if a rank runs out of memory after it has begun to send, it redoes
    its batches, and all ranks send their own gradients once more.
    """

    def __init__(self, parameters: Sequence[Tensor], ranks: Ranks) -> None:
        self._ranks = ranks
        # The backward pass reaches the last parameters first.
        self._parameters = [*reversed(parameters)] if ranks.count > 1 else []
        sizes = [parameter.numel() for parameter in self._parameters]
        # The copy is allocated now, since a shortage in the middle of a sum would leave the
        # other ranks waiting.
        flat = parameters[0].new_empty(sum(sizes))
        self._copies = [*map(Tensor.view_as, flat.split_with_sizes(sizes), self._parameters)]
        # Each bucket's parameters by their numbers, and its part of the copy.
        self._buckets: list[tuple[range, Tensor]] = []
        first = start = size = 0
        for number, length in enumerate(sizes, 1):
            size += length
            if size >= min(BUCKET_SIZE, len(flat) / MIN_BUCKETS) or number == len(sizes):
                self._buckets.append((range(first, number), flat[start : start + size]))
                first, start, size = number, start + size, 0
        # For each bucket that was sent, the function that waits for its sum.
        self._sent: list[Callable[[], None]] = []
        # The ids of the parameters whose gradients are final. None outside the last batch.
        self._complete: set[int] | None = None
        # Whether this rank has sent gradients that it has dropped since.
        self._is_stale = False
        for parameter in self._parameters:
            parameter.register_post_accumulate_grad_hook(self._completed)  # type: ignore[no-untyped-call]

    def begin_last_batch(self) -> None:
        self._complete = set()

    def start_over(self) -> None:
        """Note that this rank has dropped its gradients, and will redo its batches."""
        self._complete = None
        self._is_stale = bool(self._sent)

    def finish(self, figures: Sequence[float]) -> list[float]:
        """Complete the sum of the gradients, and return the sums of `figures` over all ranks.

        A gradient that no rank has stays None.
        """
        self._send_the_rest()
        held = [parameter.grad is not None for parameter in self._parameters]
        *totals, stale = self._ranks.total([*figures, *held, self._is_stale])
        self._is_stale = False
        if stale:
            self._send_the_rest()
        holders = totals[len(figures) :]
        for parameter, copy, count in zip(self._parameters, self._copies, holders, strict=True):
            parameter.grad = copy if count else None
        return totals[: len(figures)]

    def _completed(self, parameter: Tensor) -> None:
        if self._complete is None:
            return
        self._complete.add(id(parameter))
        for members, _ in self._buckets[len(self._sent) :]:
            if not all(id(self._parameters[number]) in self._complete for number in members[::-1]):
                return
            self._send_next()

    def _send_the_rest(self) -> None:
        self._complete = None
        while len(self._sent) < len(self._buckets):
            self._send_next()
        for wait in self._sent:
            wait()
        self._sent.clear()

    def _send_next(self) -> None:
        members, bucket = self._buckets[len(self._sent)]
        gradients = {at: grad for at in members if (grad := self._parameters[at].grad) is not None}
        if len(gradients) < len(members):
            bucket.zero_()
        if gradients:
            torch._foreach_copy_([self._copies[at] for at in gradients], [*gradients.values()])
        self._sent.append(self._ranks.start_sum(bucket))
