"""Raw parallel text to a trained translation model.

The names in `__all__` are the public API. Every module below this one is private.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from preproc.api import BPE, Tokenizer, learn_bpe, run_recipe, train
    from preproc.errors import PreprocError
    from preproc.nmt.inference.generator import Generator
    from preproc.nmt.inference.translator import Translator

__version__ = "0.2.0"
__all__ = [
    "BPE",
    "Generator",
    "PreprocError",
    "Tokenizer",
    "Translator",
    "learn_bpe",
    "run_recipe",
    "train",
]

# The others are in `api`.
_MODULES = {
    "Generator": "nmt.inference.generator",
    "PreprocError": "errors",
    "Translator": "nmt.inference.translator",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'preproc' has no attribute {name!r}")
    return getattr(importlib.import_module(f"preproc.{_MODULES.get(name, 'api')}"), name)
