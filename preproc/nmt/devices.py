"""Where the model runs, and how to make it repeatable."""

import os
import random
import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from preproc.errors import PreprocError


def choose_device(name: str | None) -> torch.device:
    """The named device, or else CUDA if it is there. Under torchrun, this rank's own GPU."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    if name is None or name == "auto":
        name = "cuda" if present["cuda"] else "cpu"
    kind, _, index = name.partition(":")
    if kind not in present or not re.fullmatch("[0-9]{0,4}", index):
        raise PreprocError(f"unknown device {name!r:.40}; use cpu, cuda, cuda:N or mps")
    if not present[kind]:
        raise PreprocError(f"this torch finds no {kind} device; use --device cpu")
    if kind != "cuda":
        return torch.device(kind)
    number = int(index or os.environ.get("LOCAL_RANK", "0"))
    if number >= torch.cuda.device_count():
        raise PreprocError(f"there is no cuda:{number}; torch finds {torch.cuda.device_count()}")
    return torch.device(kind, number)


@contextmanager
def seeded(seed: int, deterministic: bool) -> Iterator[None]:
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
