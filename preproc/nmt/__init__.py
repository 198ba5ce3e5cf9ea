"""Training, decoding and analysis: the only part of preproc that needs torch."""

from preproc.errors import import_extra

import_extra("torch", "train")
import_extra("safetensors", "train")
