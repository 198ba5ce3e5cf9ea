"""Translating and generating with a trained model."""

from preproc.nmt import require_torch

require_torch()
