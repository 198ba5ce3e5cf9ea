"""A model in the formats of other libraries."""

from preproc.nmt import require_torch

require_torch()
