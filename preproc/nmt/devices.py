"""Where the model runs, and how to make it repeatable."""

import os
import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from preproc.engine.devices import device_name


def choose_device(name: str | None) -> torch.device:
    """The named device, or else CUDA if it is there. Under torchrun, this rank's own GPU."""
    return torch.device(device_name(name))


@contextmanager
def seeded(seed: int, deterministic: bool) -> Iterator[None]:
    """Seed every generator. If `deterministic`, torch uses only repeatable kernels meanwhile."""
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)
    if not deterministic or torch.are_deterministic_algorithms_enabled():
        yield
        return
    # cuBLAS reads this when it starts, and is not repeatable without it.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)
