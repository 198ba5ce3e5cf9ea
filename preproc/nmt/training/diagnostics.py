"""Diagnostics of one update: which layers its gradient reaches, and the size of Adam's moments."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from preproc.nmt.models.interface import AttentionKind
from preproc.nmt.store.metrics import Row


def layer_of(parameter_name: str) -> str:
    """A parameter's numbered layer, such as `encoder.layers.2`, or else its module."""
    numbered = re.match(r".*?\.\d+(?=\.)", parameter_name)
    return numbered[0] if numbered else parameter_name.rpartition(".")[0] or parameter_name


class Gradient(NamedTuple):
    """Statistics of one parameter's gradient. A missing gradient counts as zeros."""

    name: str
    size: int
    missing: bool
    norm: float
    absolute_sum: float
    absolute_max: float
    weight_absolute_sum: float

    @classmethod
    def of(cls, name: str, parameter: Tensor) -> "Gradient":
        gradient = parameter.new_zeros(1) if parameter.grad is None else parameter.grad.abs()
        figures = [gradient.square().sum().sqrt(), gradient.sum(), gradient.max()]
        norm, total, largest, weights = torch.stack([*figures, parameter.abs().sum()]).tolist()
        return cls(name, parameter.numel(), parameter.grad is None, norm, total, largest, weights)

    @property
    def status(self) -> str:
        if self.missing:
            return "missing"
        if not math.isfinite(self.absolute_max):
            return "not-finite"
        return "ok" if self.absolute_max else "zero"


def _norm(gradients: Iterable[Gradient]) -> float:
    return math.hypot(*(gradient.norm for gradient in gradients))


def _ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else math.nan


class GradientSurvey:
    """The gradients of one update, by parameter and by layer, without the frozen parameters.

    Take the survey before the gradients are clipped.
    """

    @torch.no_grad()
    def __init__(self, model: nn.Module) -> None:
        self._gradients = [
            Gradient.of(name, parameter)
            for name, parameter in model.named_parameters()
            if parameter.requires_grad
        ]
        self._layers: dict[str, list[Gradient]] = {}
        for gradient in self._gradients:
            self._layers.setdefault(layer_of(gradient.name), []).append(gradient)

    def parameters(self) -> list[Row]:
        """The rows of parameters.csv."""
        return [
            {"name": gradient.name, "grad_norm": gradient.norm, "status": gradient.status}
            for gradient in self._gradients
        ]

    def layers(self) -> list[Row]:
        """The rows of layers.csv."""
        return [{"name": name, **_flow(members)} for name, members in self._layers.items()]

    def summary(self, attention: Mapping[str, AttentionKind]) -> Row:
        """The whole norm, and that of each kind of attention in its first and its last layer."""
        row = {"grad_norm": _norm(self._gradients), "no_gradient": len(_unreached(self._gradients))}
        for kind, where in attention.items():
            pattern = re.compile(rf"{where.stack}\.layers\.\d+\.{where.block}\.")
            blocks = (
                [gradient for gradient in members if pattern.match(gradient.name)]
                for members in self._layers.values()
            )
            if norms := [_norm(block) for block in blocks if block]:
                row[f"{kind}_first"], row[f"{kind}_last"] = norms[0], norms[-1]
                row[f"{kind}_first_to_last"] = _ratio(norms[0], norms[-1])
        return row

    def unreached(self) -> list[str]:
        """The names of the parameters without a gradient. A whole layer of them is named once."""
        names = []
        for layer, members in self._layers.items():
            unreached = _unreached(members)
            names += [layer] if len(unreached) == len(members) else unreached
        return names


def _unreached(gradients: Sequence[Gradient]) -> list[str]:
    return [gradient.name for gradient in gradients if gradient.absolute_max == 0]


def _flow(members: Sequence[Gradient]) -> Row:
    """A layer's gradient norm, and its mean and largest gradient relative to its mean weight."""
    size = sum(gradient.size for gradient in members)
    weight = sum(gradient.weight_absolute_sum for gradient in members) / size
    return {
        "grad_norm": _norm(members),
        "mean_flow": _ratio(sum(gradient.absolute_sum for gradient in members) / size, weight),
        "max_flow": _ratio(max(gradient.absolute_max for gradient in members), weight),
    }


def adam_moments(optimizer: torch.optim.Optimizer) -> Row:
    """The means of Adam's two moments, and of the first's absolute value, as its signs cancel."""
    states = [state for state in optimizer.state.values() if state]
    size = sum(state["exp_avg"].numel() for state in states)

    def mean(tensors: Iterable[Tensor]) -> float:
        return _ratio(sum(float(tensor.sum()) for tensor in tensors), size)

    return {
        "adam_first_moment": mean(state["exp_avg"] for state in states),
        "adam_abs_first_moment": mean(state["exp_avg"].abs() for state in states),
        "adam_second_moment": mean(state["exp_avg_sq"] for state in states),
    }
