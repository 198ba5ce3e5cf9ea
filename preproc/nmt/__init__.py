"""Training, decoding and analysis: the only part of preproc that needs torch."""

import os

from preproc.errors import import_extra


def require_torch() -> None:
    """Import torch, or say how to install it. Every entry point that needs torch calls this."""
    # By default an idle OpenMP thread spins for milliseconds, on a core that its fellows need when
    # another program is running. OpenMP reads this when torch is imported.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    import_extra("torch", "train")
    import_extra("safetensors", "train")
