"""AdamW, and the learning rate's schedule."""

import torch
from torch import Tensor, nn

from preproc.nmt.settings import TrainingSettings


def decays(parameter: Tensor) -> bool:
    """Matrices decay. Biases and the norms' gains, which are vectors, do not."""
    return parameter.dim() > 1


def build_optimizer(model: nn.Module, settings: TrainingSettings) -> torch.optim.AdamW:
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    groups = [
        {"params": [p for p in parameters if decays(p)], "weight_decay": settings.weight_decay},
        {"params": [p for p in parameters if not decays(p)], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, betas=settings.betas, fused=True)


def learning_rate(settings: TrainingSettings, step: int, last_step: int) -> float:
    """The rate of update `step`, from 1. A linear schedule would reach 0 after `last_step`."""
    warmup = max(1, settings.warmup_updates)
    if step <= warmup:
        return settings.learning_rate * step / warmup
    if settings.schedule == "inverse-sqrt":
        return float(settings.learning_rate * (warmup / step) ** 0.5)
    return settings.learning_rate * (last_step + 1 - step) / (last_step + 1 - warmup)
