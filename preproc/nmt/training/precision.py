"""The number formats that updates are computed in, and float16's loss scale."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from preproc.nmt.settings import Precision
from preproc.nmt.store.checkpoints import TrainState

HALF_TYPES = {"bfloat16": torch.bfloat16, "float16": torch.float16}
# The loss is a sum over tokens, so the scale may have to fall below 1.
MIN_SCALE, MAX_SCALE = 2.0**-14, 2.0**24
UPDATES_TO_DOUBLE = 1000


def choose_precision(precision: Precision, device: torch.device) -> Precision:
    """Resolve `auto`: bfloat16 from Ampere on, float16 on Volta and Turing, and else float32."""
    if precision != "auto":
        return precision
    generation = torch.cuda.get_device_capability(device)[0] if device.type == "cuda" else 0
    return "bfloat16" if generation >= 8 else "float16" if generation == 7 else "float32"


def autocast(precision: Precision, device: torch.device) -> torch.autocast:
    kind = device.type if precision in HALF_TYPES else "cpu"
    return torch.autocast(kind, HALF_TYPES.get(precision), enabled=precision in HALF_TYPES)


@contextmanager
def cuda_kernels(precision: Precision) -> Iterator[None]:
    """Within the block, allow TF32 unless `precision` is float32, and avoid cuDNN's attention."""
    cuda = torch.backends.cuda
    # torch 2.9 renamed the switch, and fails if a program uses both names.
    name, off, on = (
        ("allow_tf32", False, True)
        if torch.__version__ < "2.9"
        else ("fp32_precision", "ieee", "tf32")
    )
    before = getattr(cuda.matmul, name), cuda.cudnn_sdp_enabled()  # type: ignore[no-untyped-call]
    setattr(cuda.matmul, name, off if precision == "float32" else on)
    # cuDNN's attention plans each new shape for about a second, and an epoch has hundreds.
    cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        setattr(cuda.matmul, name, before[0])
        cuda.enable_cudnn_sdp(before[1])


def loss_scales(precision: Precision, state: TrainState) -> Iterator[float]:
    """Ever smaller loss scales to try an update with. The caller stops when its gradient is finite.

    An overflow thus costs a second pass, and no data. `state` keeps the scale that worked or, if
    none did, the first.
    """
    if precision != "float16":
        yield 1.0
        return
    if state.step % UPDATES_TO_DOUBLE == 0:
        state.loss_scale = min(2 * state.loss_scale, MAX_SCALE)
    first = state.loss_scale
    while state.loss_scale >= MIN_SCALE:
        yield state.loss_scale
        state.loss_scale /= 2
    state.loss_scale = first
