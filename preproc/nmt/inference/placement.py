"""Where a place in the source lies in its translation, by the model's cross attention."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from preproc.nmt.data.batches import Corpus
from preproc.nmt.models.attention import CrossAttention
from preproc.nmt.models.transformer import Transformer


class Aligner:
    def __init__(self, model: Transformer) -> None:
        self._model = model

    @torch.no_grad()
    def fit(self, source: Sequence[int], target: Sequence[int]) -> Tensor:
        """By a cut in the source and one in the target: how much attention stays on its side.

        Both sentences end in </s>, which gets no cut after it.
        """
        # A copy that shares the weights, as other threads may be translating with the model.
        shared = {id(parameter): parameter for parameter in self._model.parameters()}
        model = copy.deepcopy(self._model, shared)
        recorded: list[Tensor] = []
        for module in model.modules():
            if isinstance(module, CrossAttention):
                module.recorded = recorded
        Corpus.of([source], [target]).batch(np.arange(1), model.device).predict(model)
        weights = torch.cat(recorded).mean((0, 1))[:-1, :-1].cpu()
        # What every target token attends to says nothing about any of them.
        weights = weights / weights.sum(0).clamp(min=1e-9)
        weights = weights / weights.sum(1, keepdim=True).clamp(min=1e-9)
        before = torch.nn.functional.pad(weights.cumsum(0).cumsum(1), (1, 0, 1, 0)).T
        after = before[-1, -1] - before[-1:] - before[:, -1:] + before
        return before + after
