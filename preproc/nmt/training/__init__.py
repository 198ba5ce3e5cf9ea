"""Training: from a data-bin folder to a model folder. `run.py` is the entry."""

from preproc.nmt import require_torch

require_torch()
