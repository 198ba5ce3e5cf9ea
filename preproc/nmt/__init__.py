"""Training, decoding and analysis: the only part of preproc that needs torch."""

import os

from preproc.errors import import_extra


def require_torch() -> None:
    """Import torch, or say how to install it. Every entry point that needs torch calls this."""
    # By default an idle OpenMP thread spins for milliseconds. On a busy machine, that takes a core
    # from the threads that still have work. OpenMP reads the variable when torch is imported.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    import_extra("torch", "train")
    import_extra("safetensors", "train")
