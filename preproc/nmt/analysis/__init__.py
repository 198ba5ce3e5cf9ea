"""Tables and plots of a training run, and probes of attention."""

from preproc.nmt import require_torch

require_torch()
