"""Running a neural model in a stage: on which device, in how many processes, on how many threads.

torch is imported only when a device is asked for.
"""

import os
import re
import sys
from dataclasses import replace
from importlib.util import find_spec

from preproc.engine import options as run_options
from preproc.engine.options import RunOptions
from preproc.errors import PreprocError


def device_name(name: str | None) -> str:
    """`cpu`, `cuda:N` or `mps`: the named device, or for None and "auto", CUDA if it is there.

    Under torchrun, `cuda` is this rank's GPU. Without torch, a name is taken on trust.
    """
    if name == "cpu" or not find_spec("torch"):
        return "cpu" if name in (None, "auto") else str(name)
    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    if name is None or name == "auto":
        name = "cuda" if present["cuda"] else "cpu"
    kind, _, index = name.partition(":")
    if kind not in present or not re.fullmatch("[0-9]{0,4}", index):
        raise PreprocError(f"unknown device {name!r:.40}; use cpu, cuda, cuda:N or mps")
    if not present[kind]:
        raise PreprocError(f"this torch finds no {kind} device; use --device cpu")
    if kind != "cuda":
        return kind
    number = int(index or os.environ.get("LOCAL_RANK", "0"))
    if number >= torch.cuda.device_count():
        raise PreprocError(f"there is no cuda:{number}; torch finds {torch.cuda.device_count()}")
    return f"cuda:{number}"


def for_device(options: RunOptions, device: str | None) -> RunOptions:
    """The options for a stage that loads a model onto this device in each worker.

    An accelerator gets no pool: it holds one copy of the model, and a forked process cannot use
    CUDA. On a cluster, each worker chooses its own device.
    """
    if options.scheduler or device_name(device) == "cpu":
        return options
    return replace(options, jobs=1)


def share_cores() -> None:
    """In a worker of the pool, keep torch to one thread, whether or not it is imported yet.

    The other cores have workers of their own, and OpenMP's threads do not survive a fork.
    """
    if run_options.is_pool_worker:
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)
