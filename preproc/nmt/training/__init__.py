"""From a data-bin folder to a model folder."""

from preproc.nmt import require_torch

require_torch()
