"""Scoring a model on held-out text."""

from preproc.nmt import require_torch

require_torch()
