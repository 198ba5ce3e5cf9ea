"""Translating, generating and scoring with a trained model."""

from preproc.nmt import require_torch

require_torch()
